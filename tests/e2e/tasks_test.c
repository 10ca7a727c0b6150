/* Background commands: their tools, their commands, and their ends. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/wire/limits.h"
#include "tests/e2e/inspect.h"
#include "tests/e2e/replies.h"
#include "tests/e2e/scene.h"

#define TASK_TOOL "{'calls':[{'name':%s,'input':{'task':%s}}]}"

/* The session is idle when it returns, and its task is t1. */
static const char *start_task(const char *command)
{
    MODEL_SCRIPT("[" BACKGROUND "]", command);
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    return id;
}

/* A wake-up is logged with the end that causes it, so the origins are final. */
static json_object *assert_end(const char *id, const char *status, const char *origins)
{
    json_object *ended = host_await(id, "task.ended", 1);
    ASSERT_TEXT(pluck(host_events(id), "task.ended", "status"), status);
    ASSERT_TEXT(pluck(host_events(id), "prompt", "origin"), origins);
    ASSERT_TEXT(dig_text(host_show(id), "tasks"), "0");
    return ended;
}

HOST_TEST(tasks, g17_one_keeps_its_pid_across_crashes_and_its_end_wakes_the_session_once)
{
    const char *id = start_task(SLOW_WITH_PIDS "; echo $((6 * 7)); exit 3");
    pid_t shell = test_await_pid("shell");
    host_crash("shell");
    host_crash_all();
    json_object *tasks = TROUPE_JSON("tasks", id, "--json");
    ASSERT_TEXT(pluck(tasks, NULL, "status"), "running");
    cr_assert_eq(json_int(json_at(tasks, 0), "pid", 0), shell);

    test_write("go", "");
    host_await(id, "turn.ended", 2);
    ASSERT_HAS(model_heard(-1, "user"), "42\n");
    host_crash_all();
    ASSERT_TEXT(dig_text(assert_end(id, "exited", "user task"), "exit"), "3");
    EVENTUALLY(inspect_file_count("keepers") == 0);
    ASSERT_TEXT(TROUPE_OK("tasks", id, "--output", "t1"), "42\n");
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(tasks, an_end_that_the_log_lacks_is_known_from_the_store_when_the_claim_is_gone)
{
    const char *id = start_task(SLOW_WITH_PIDS "; exit 3");
    host_signal("registry", SIGSTOP);
    test_write("go", "");
    EVENTUALLY(strstr(SH("mdb_dump -p \"$TROUPE_HOME/state/shell\""), "ended"));
    host_wipe();
    SH("rm \"$TROUPE_HOME\"/keepers/shell.*");

    ASSERT_TEXT(dig_text(assert_end(id, "exited", "user task"), "exit"), "3");
}

HOST_TEST(tasks, output_that_holds_the_key_reaches_the_user_and_not_the_tap)
{
    test_write("secret", MODEL_KEY);
    const char *id = start_task("cat secret");
    host_await(id, "turn.ended", 2);
    command_t *tap = TROUPE_START("tap", "--json");
    EVENTUALLY(strcmp(TROUPE_OK("tasks", id, "--output", "t1"), MODEL_KEY) == 0 &&
               strstr(command_poll(tap)->out, "\"type\":\"output\""));
    ASSERT_LACKS(tap->out, MODEL_KEY);
}

HOST_TEST(tasks, output_stays_out_of_the_log_when_the_keys_to_mask_are_lost)
{
    test_write("secret", MODEL_KEY);
    const char *id = start_task(SLOW_WITH_PIDS "; cat secret");
    host_await(id, "turn.ended", 1);
    SH("rm \"$TROUPE_HOME\"/vault/*");
    host_crash("shell");
    test_write("go", "");

    const char *output = dig_text(host_await(id, "task.ended", 1), "output");
    ASSERT_LACKS(output, MODEL_KEY);
    ASSERT_HAS(output, "--output t1");
}

HOST_TEST(tasks, g17_one_that_ends_at_once_is_still_a_task)
{
    const char *id = start_task("echo quick");
    ASSERT_TEXT(dig_text(assert_end(id, "exited", "user task"), "output"), "quick\n");
}

HOST_TEST(tasks, g8_g17_each_starts_and_ends_once_wherever_the_shell_is_killed)
{
    enum { COUNT = 60 };
    buf_t calls = {0};
    for (int i = 0; i < COUNT; i++) {
        json_put_comma(&calls);
        json_format(&calls, "{'name':'bash','input':{'command':%s,'background':true}}",
                    i % 2 ? "echo x >> runs" : "echo x >> runs; sleep 0.05 &");
    }
    MODEL_SCRIPT("[{'calls':[%j]}]", buf_finish(&calls, test_arena()));
    const char *id = PROMPT("--mode", "auto", "work");
    for (size_t runs = 0; runs < COUNT; runs = test_count(test_read("runs"), "x")) {
        EVENTUALLY(test_count(test_read("runs"), "x") > runs && host_pid("shell"));
        host_kill("shell");
    }
    host_await(id, "task.ended", COUNT);
    EVENTUALLY(inspect_file_count("keepers") == 0);
    json_object *events = host_events(id);
    cr_assert_eq(count_of(where(events, "status", "exited"), "task.ended"), COUNT);
    cr_assert_eq(count_of(where(events, "origin", "task"), "prompt"), COUNT);
    cr_assert_eq(test_count(test_read("runs"), "x"), COUNT);
}

HOST_TEST(tasks, g17_an_end_while_no_actor_runs_is_logged_later_without_the_key)
{
    test_write("secret", MODEL_KEY);
    const char *id = start_task(SLOW_WITH_PIDS "; seq 5000; cat secret; echo ' end'");
    pid_t keeper = test_await_pid("keeper");
    host_crash_all();
    test_write("go", "");
    EVENTUALLY(!pid_is_alive(keeper));
    const char *output = dig_text(assert_end(id, "exited", "user task"), "output");
    cr_assert(text_ends(output, " end\n") && strlen(output) < 3 * KIB);
    ASSERT_LACKS(output, MODEL_KEY);
}

HOST_TEST(tasks, g18_one_whose_keeper_is_killed_is_lost_and_does_not_run_on)
{
    const char *id = start_task(SLOW_WITH_PIDS);
    pid_t shell = test_await_pid("shell");
    kill(test_await_pid("keeper"), SIGKILL);
    ASSERT_TEXT(dig_text(assert_end(id, "lost", "user task"), "exit"), "null");
    cr_assert_not(pid_is_alive(shell));
}

HOST_TEST(tasks, g18_one_whose_claim_did_not_reach_the_disk_is_lost_and_not_run_again)
{
    const char *id = start_task(SLOW_WITH_PIDS);
    test_await_pid("shell");
    host_wipe();
    file_remove_tree(host_path("keepers"));
    assert_end(id, "lost", "user task");
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(tasks, g19_down_kills_one_and_that_wakes_nobody)
{
    const char *id = start_task(SLOW_WITH_PIDS);
    test_await_pid("shell");
    TROUPE_OK("down");
    cr_assert_eq(host_process_count(NULL), 0);
    assert_end(id, "killed", "user");
}

HOST_TEST(tasks, g10_one_outlives_a_stop_and_its_end_then_wakes_nobody)
{
    MODEL_SCRIPT("[" BACKGROUND ", {'text':'thinking','hang':true}]", SLOW_WITH_PIDS);
    const char *id = PROMPT("--mode", "auto", "work");
    host_await(id, "text", 1);
    TROUPE_OK("stop", id);
    host_crash_all();
    cr_assert(pid_is_alive(test_await_pid("shell")));
    test_write("go", "");
    assert_end(id, "exited", "user");
}

HOST_TEST(tasks, the_user_can_kill_one_or_all)
{
    MODEL_SCRIPT("[" BACKGROUND "," BACKGROUND "]", "sleep 999", "sleep 999");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    TROUPE_OK("tasks", id, "--kill", "t2");
    host_await(id, "task.ended", 1);
    ASSERT_TEXT(pluck(TROUPE_JSON("tasks", id, "--json"), NULL, "status"), "running killed");
    TROUPE_OK("stop", id, "--tasks");
    host_await(id, "task.ended", 2);
    assert_end(id, "killed killed", "user");
    cr_assert_eq(host_process_count("sleep"), 0);
}

HOST_TEST(tasks, one_that_reaches_its_time_limit_has_exited_and_says_why)
{
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':"
                 "{'command':'sleep 999','background':true,'timeout':0.2}}]}]");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_HAS(dig_text(assert_end(id, "exited", "user task"), "output"), "timed out");
}

HOST_TEST(tasks, what_one_leaves_running_is_held_until_that_ends_too)
{
    const char *id = start_task("(" SH_AWAIT("go") "; echo late) & echo early");
    assert_end(id, "exited", "user task");
    host_crash("shell");
    test_write("go", "");
    host_await(id, "strays.ended", 1);
    ASSERT_TEXT(TROUPE_OK("tasks", id, "--output", "t1"), "early\nlate\n");
    EVENTUALLY(inspect_file_count("keepers") == 0);
}

HOST_TEST(tasks, the_model_reads_one_and_its_kill_returns_when_it_is_gone)
{
    MODEL_SCRIPT(
        "[" BACKGROUND ", {'bash':%s}," TASK_TOOL "," TASK_TOOL ", {'bash':%s}," TASK_TOOL "]",
        "trap '' TERM; echo serving; " SLOW_WITH_PIDS,
        "until grep -qs serving \"$TROUPE_HOME\"/output/*/t1; do sleep 0.02; done; " SH_AWAIT(
            "shell"),
        "task_output", "t1", "task_kill", "t1", "kill -0 $(cat shell) 2>&- || echo gone",
        "task_kill", "t1");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    const char *heard = model_heard(-1, "tool");
    ASSERT_HAS(heard, "Task t1 is running");
    ASSERT_HAS(heard, "serving\n|Task t1 was killed.|gone\n|Task t1 was killed.");
    assert_end(id, "killed", "user");
}

HOST_TEST(tasks, an_id_that_names_no_task_is_an_error_for_the_model)
{
    MODEL_SCRIPT("[" TASK_TOOL "," TASK_TOOL "," TASK_TOOL "," TASK_TOOL "]", "task_output", "t9",
                 "task_kill", "t9", "task_output", "../../config.json", "task_kill", "t1\n");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "error error error error");
    cr_assert_eq(test_count(model_heard(-1, "tool"), "has no task"), 4);
}

HOST_TEST(tasks, output_comes_in_pages_that_cut_no_character)
{
    const char *id = start_task("yes 日本 | head -n 500000; printf '\\346\\227'; " SLOW_WITH_PIDS);
    const char *whole = arena_strdup(test_arena(), SH("yes 日本 | head -n 500000"));
    test_await_pid("shell");
    EVENTUALLY(text_equal(TROUPE_OK("tasks", id, "--output", "t1"), whole));
}

HOST_TEST(tasks, the_output_of_one_that_never_stops_printing_can_be_read_to_an_end)
{
    const char *id = start_task("yes 🙂 | head -n 14000000; echo $$ > shell; exec yes 🙂");
    test_await_pid("shell");
    const char *output = TROUPE_OK("tasks", id, "--output", "t1");
    cr_assert(strlen(output) <= OUTPUT_SIZE_MAX && text_starts(output, "🙂\n"));
    cr_assert_eq(test_count(output, "bytes were dropped here"), 1);
    ASSERT_LACKS(output, "\uFFFD");
}
