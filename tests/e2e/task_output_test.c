/* What the model is shown of commands and tasks, and the ways to wait for a task. */
#include "proto/base/text.h"
#include "tests/e2e/inspect.h"
#include "tests/e2e/replies.h"

#define OUTPUT(more) "{'calls':[{'name':'task_output','input':{'task':'t1'" more "}}]}"
#define BASH_IN "{'calls':[{'name':'bash','input':{'command':%s,'workdir':%s}}]}"

HOST_TEST(workdir, a_command_runs_there_or_not_at_all)
{
    test_write("sub/kept", "");
    MODEL_SCRIPT("[" BASH_IN "," BASH_IN "," BASH_IN ", {'bash':'cd sub'}]", "pwd", "sub", "pwd",
                 test_path("sub/../sub"), "touch ran", "nowhere");
    command_t *run = ASSERT_EXIT(TROUPE("run", "--mode", "auto", "--name", "s", "work"), 0);
    ASSERT_HAS(run->err, "cd sub && pwd");
    ASSERT_TEXT(inspect_output("s", 1), ARENA_CONCAT(test_arena(), test_path("sub"), "\n"));
    ASSERT_TEXT(inspect_output("s", 2), inspect_output("s", 1));
    ASSERT_HAS(inspect_output("s", 3), "cannot use the folder");
    cr_assert_not(test_exists("ran"));
    ASSERT_HAS(inspect_output("s", 4), "Give workdir");
}

HOST_TEST(workdir, a_rule_does_not_follow_a_link_out_of_the_workspace)
{
    SH("ln -s .. out");
    MODEL_SCRIPT("[" BASH_IN "]", "pwd", "out");
    const char *id = PROMPT("--allow", "bash(pwd)", "work");
    const char *summary = dig_text(host_await(id, "request.opened", 1), "summary");
    ASSERT_HAS(summary, "bash: cd /");
    ASSERT_HAS(summary, " && pwd (it runs outside the workspace)");
}

HOST_TEST(printed, progress_and_colours_are_resolved_before_the_cut_and_the_file_has_them)
{
    test_write("build",
               "bar() { seq 30000 | sed 's/.*/\\r\\x1b[32m&\\x1b[0m/' | tr -d '\\n'; echo; }\n"
               "bar; echo MIDDLE; bar\n");
    MODEL_SCRIPT("[{'bash':'sh build'}, {'bash':'sh build; seq 30000; sh build'}," BACKGROUND "]",
                 "sh build");
    const char *id = PROMPT("--mode", "auto", "work");
    const char *plain = "30000\nMIDDLE\n30000\n";
    ASSERT_TEXT(inspect_output(id, 1), plain);
    const char *cut = inspect_output(id, 2);
    cr_assert(text_starts(cut, plain) && text_ends(cut, plain) && strstr(cut, "is left out"));
    ASSERT_TEXT(dig_text(host_await(id, "task.ended", 1), "output"), plain);
    ASSERT_HAS(test_read(host_path(FORMAT("output/%s/t3", id))), "\r\33[32m1");
}

HOST_TEST(printed, a_key_that_an_escape_splits_is_masked_for_the_model_and_the_user)
{
    test_write("secret", FORMAT("%.9s\33[1m%s\n", MODEL_KEY, &MODEL_KEY[9]));
    MODEL_SCRIPT("[{'bash':'cat secret'}]");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_TEXT(inspect_output(id, 1), REDACTED "\n");
    ASSERT_TEXT(TROUPE_OK("run", "-s", id, "--shell", "cat secret"), REDACTED "\n");
    TROUPE_OK("run", "-s", id, "--shell", "printf 'a\\rb'");
    ASSERT_TEXT(inspect_output(id, 3), "a\rb");
    TROUPE_OK("run", "-s", id, "next");
    ASSERT_HAS(model_heard(-1, "user"), "<output>\nb\n");
}

HOST_TEST(printed, results_fit_a_small_context_and_keep_the_file_that_they_name)
{
    HOST_CONFIG("{'models':{'openai/mock':{'context':16000}}}");
    MODEL_SCRIPT(
        "[{'bash':'seq 9000; exit 3'}, {'calls':[{'name':'bash','input':{'command':%s,"
        "'background':true}}, {'name':'task_output','input':{'task':'t2','until':'end'}}]}]",
        "seq 9000; echo end; sleep 999");
    const char *id = PROMPT("--mode", "auto", "work");
    const char *path = host_path(FORMAT("output/%s/c1", id));
    cr_assert(text_ends(inspect_output(id, 1), "\n9000\n[The command exited with status 3.]"));
    ASSERT_HAS(inspect_output(id, 1), ARENA_CONCAT(test_arena(), path, "]"));
    ASSERT_HAS(inspect_output(id, 3), "/t2]");
    for (size_t i = 1; i <= 3; i++)
        cr_assert_leq((int64_t)strlen(inspect_output(id, i)),
                      json_int(host_await(id, "tool.called", i), "room", 0));
    ASSERT_TEXT(test_read(path), SH("seq 9000"));
}

HOST_TEST(printed, remarks_name_a_stray_a_missing_apply_patch_and_the_way_out_of_a_timeout)
{
    MODEL_SCRIPT("[{'bash':'sleep 999 &'}, {'bash':'apply_patch x; true'},"
                 "{'calls':[{'name':'bash','input':{'command':'sleep 999','timeout':0.1}}]}]");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_TEXT(inspect_output(id, 1), "[A process that this command started is still running.]");
    ASSERT_HAS(inspect_output(id, 2), "Use edit or write.]");
    ASSERT_HAS(inspect_output(id, 3), "killed. Give a longer timeout, or set background.]");
}

HOST_TEST(task_output, only_what_is_new_is_given_also_after_a_crash_and_in_mid_key)
{
    test_write("first", FORMAT("old\n\33[1mready\33[0m\nkey %.12s", MODEL_KEY));
    test_write("second", FORMAT("%s then\nport 80\n", &MODEL_KEY[12]));
    MODEL_SCRIPT("[" BACKGROUND "," OUTPUT(",'wait':600,'until':'^ready$'") "," OUTPUT(
                     ",'until':%s") "," OUTPUT(",'wait':0.1") "]",
                 "cat first; " SH_AWAIT("go") "; cat second; sleep 999", "ready|port \\d+");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_HAS(inspect_output(id, 2), "Its output:\nold\nready\nkey " REDACTED);
    host_await(id, "tool.started", 3);
    host_crash_all();
    SH("rm -r \"$TROUPE_HOME/state/shell\"");
    test_write("go", "");

    ASSERT_HAS(inspect_output(id, 3), "matched: \"port 80\". Its new output:\n then\nport 80\n");
    ASSERT_HAS(inspect_output(id, 4), "has not ended within 0.1 s. It has printed nothing new.");
}

HOST_TEST(task_output, a_wait_ends_with_the_task_whose_end_then_needs_no_wake_up)
{
    MODEL_SCRIPT("[" BACKGROUND "," OUTPUT(",'wait':600,'until':'never'") "]",
                 SH_AWAIT("go") "; echo over; exit 3");
    const char *id = PROMPT("--mode", "auto", "work");
    EVENTUALLY(strstr(SH("mdb_dump -p \"$TROUPE_HOME/state/shell\""), "deadline"));
    TROUPE_OK("tasks", id, "--output", "t1");
    test_write("go", "");

    ASSERT_TEXT(inspect_output(id, 2), "Task t1 has exited with status 3. Its output:\nover\n");
    ASSERT_TEXT(pluck(host_events(id), "prompt", "origin"), "user");
    EVENTUALLY(!strstr(SH("mdb_dump -p \"$TROUPE_HOME/state/shell\""), "deadline"));
}

/* The actor never lives for as long as the wait. */
HOST_TEST(task_output, a_restart_does_not_start_a_wait_anew)
{
    MODEL_SCRIPT("[" BACKGROUND "," OUTPUT(",'wait':2") "]", "sleep 999");
    const char *id = PROMPT("--mode", "auto", "work");
    host_await(id, "tool.started", 2);
    EVENTUALLY((host_crash("shell"), count_of(host_events(id), "tool.finished") == 2));
    ASSERT_HAS(inspect_output(id, 2), "It has not ended within 2 s.");
}

HOST_TEST(task_output, a_wait_ends_at_a_steer_and_at_a_stop)
{
    MODEL_SCRIPT("[" BACKGROUND "," OUTPUT(",'wait':600") "," OUTPUT(",'wait':600") "]",
                 "sleep 999");
    const char *id = PROMPT("--mode", "auto", "work");
    host_await(id, "tool.started", 2);
    PROMPT("-s", id, "--steer", "LEFT");
    ASSERT_HAS(inspect_output(id, 2), "the user has sent a message");
    host_await(id, "tool.started", 3);
    TROUPE_OK("stop", id);
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "ok ok cancelled");
}

HOST_TEST(task_output, a_bad_pattern_is_an_error_a_hard_one_is_quick_and_no_task_lists_them)
{
    MODEL_SCRIPT("[{'calls':[{'name':'task_output','input':{}}]}," BACKGROUND
                 ",{'calls':[{'name':'task_output','input':{'task':'t2','until':'('}},"
                 "{'name':'task_output','input':{'task':'t2','until':'^(0+)+[xy]|^end'}}]},"
                 "{'calls':[{'name':'task_output','input':{}}]}]",
                 "printf '%02000000d!\\nend\\n' 0; sleep 999");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    const char *heard = model_heard(-1, "tool");
    ASSERT_HAS(heard, "This session has no tasks.|");
    ASSERT_HAS(heard, "`until` must be a regular expression");
    ASSERT_HAS(heard, "`until` matched: \"end\"");
    ASSERT_HAS(inspect_output(id, 5), "Its command: printf");
}

HOST_TEST(task_output, what_is_new_is_known_after_the_middle_of_a_full_file_is_dropped)
{
    MODEL_SCRIPT(
        "[" BACKGROUND ",{'bash':'" SH_AWAIT("full") "'}," OUTPUT(
            "") ",{'bash':'touch go; " SH_AWAIT("again") "'}," OUTPUT("") "]",
        "head -c 63M /dev/zero | tr '\\0' a; echo; echo OLD; "
        "until grep -qs OLD <(tail -c9 \"$TROUPE_HOME\"/output/*/t1); do sleep 0.02; done; "
        "touch full; " SH_AWAIT("go") "; yes | head -c 1200K; touch again; sleep 999");
    const char *id = PROMPT("--mode", "auto", "work");
    cr_assert(text_ends(inspect_output(id, 3), "aaa\nOLD\n"));
    ASSERT_HAS(inspect_output(id, 5), " bytes were dropped here]\ny\n");
}
