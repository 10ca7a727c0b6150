/* The `bash` tool in the foreground, with the real host and real keepers. */
#include "proto/base/text.h"
#include "proto/wire/limits.h"
#include "store/process/claim.h"
#include "tests/e2e/inspect.h"
#include "tests/e2e/scene.h"

static const char *start_bash(const char *command)
{
    MODEL_SCRIPT("[{'bash':%s}]", command);
    return PROMPT("--mode", "auto", "work");
}

static json_object *result_of(const char *session)
{
    ASSERT_EXIT(TROUPE("wait", session), 0);
    return host_await(session, "tool.finished", 1);
}

static void assert_result(json_object *result, const char *status, const char *exit,
                          const char *part)
{
    ASSERT_HAS(dig_text(result, "output"), part);
    ASSERT_TEXT(dig_text(result, "status"), status);
    ASSERT_TEXT(dig_text(result, "exit"), exit);
}

static size_t output_count(const char *session)
{
    return inspect_file_count(FORMAT("output/%s", session));
}

HOST_TEST(shell, the_model_is_told_how_a_command_failed_and_nothing_is_left_on_disk)
{
    MODEL_SCRIPT("[{'bash':'echo fine'}, {'bash':'printf bad >&2; exit 3'}, {'bash':'kill -9 $$'},"
                 " {'bash':'--help'}]");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "ok error error error");
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "exit"), "0 3 137 127");
    ASSERT_HAS(model_heard(-1, "tool"), "fine\n|bad\n[The command exited with status 3.]|"
                                        "[The command was ended by signal 9 (Killed).]|");
    EVENTUALLY(inspect_file_count("keepers") + output_count(id) == 0);
}

HOST_TEST(shell, a_typed_command_prints_only_its_own_output)
{
    command_t *run = TROUPE("run", "--shell", "echo mine; exit 3");
    ASSERT_EXIT(run, 1);
    ASSERT_TEXT(run->out, "mine\n");
}

HOST_TEST(shell, a_folder_that_has_gone_is_named)
{
    test_write("inner/file", "");
    MODEL_SCRIPT("[{'bash':'rm -r ../inner'}, {'bash':'true'}]");
    const char *id = PROMPT("--mode", "auto", "work", .cwd = "inner");
    assert_result(host_await(id, "tool.finished", 2), "error", "null", test_path("inner"));
}

HOST_TEST(shell, nothing_waits_for_a_person_and_the_folder_keeps_its_own_name)
{
    const char *out =
        TROUPE_OK("run", "--shell",
                  "cat; git init -q .; git -c user.name=a -c user.email=a@b commit --allow-empty; "
                  "echo \"$? $PAGER $PWD\"",
                  .env = {"GIT_EDITOR=sleep 999;", "PAGER=less", "PWD=/elsewhere"});
    ASSERT_HAS(out, FORMAT("1 cat %s\n", test_path("")));
}

HOST_TEST(shell, ps_shows_the_text_of_each_command_and_no_shell_waits_between_them)
{
    MODEL_SCRIPT("[{'bash':'true'}, {'chunks':[{'wait':'next'}], 'bash':%s}]",
                 "echo > begun; " SH_AWAIT("go"));
    const char *id = PROMPT("--mode", "auto", "work");
    host_await(id, "tool.finished", 1);
    EVENTUALLY(host_process_count("bash") + host_process_count(KEEPER_PROGRAM) == 0);

    test_write("next", "");
    EVENTUALLY(test_exists("begun"));

    cr_assert(host_process("echo > begun"));
}

HOST_TEST(shell, a_command_too_long_for_one_argument_runs_with_empty_input)
{
    enum { SIZE = 300 * KIB };
    char *word = memset(arena_alloc(test_arena(), SIZE + 1), 'a', SIZE);
    const char *command = FORMAT("cat; w=%s\necho \"${#w}\"; exit 4", word);
    assert_result(result_of(start_bash(command)), "error", "4", "307200\n");
}

HOST_TEST(shell, long_output_is_cut_to_its_ends_and_stays_whole_in_the_file_that_is_named)
{
    const char *id = start_bash("seq 100000");
    const char *output = dig_text(result_of(id), "output");
    cr_assert(text_starts(output, "1\n2\n") && text_ends(output, "\n100000\n"));
    cr_assert_leq(strlen(output), RESULT_SIZE_MAX);
    const char *path = host_path(FORMAT("output/%s/c1", id));
    ASSERT_HAS(output, path);
    EVENTUALLY(inspect_file_count("keepers") == 0);
    ASSERT_TEXT(test_read(path), SH("seq 100000"));
}

HOST_TEST(shell, output_of_just_the_limit_is_whole_and_a_remark_does_not_take_it_past)
{
    const char *command = FORMAT("printf %%0%dd 7", RESULT_SIZE_MAX);
    ASSERT_TEXT(dig_text(result_of(start_bash(command)), "output"), SH(command));

    command = FORMAT("%s; exit 3", command);
    const char *output = dig_text(result_of(start_bash(command)), "output");
    cr_assert_leq(strlen(output), RESULT_SIZE_MAX);
    ASSERT_HAS(output, "is left out");
    ASSERT_HAS(output, "007\n[The command exited");
}

HOST_TEST(shell, raw_bytes_that_grow_past_the_limit_as_text_keep_their_file)
{
    const char *id = start_bash("head -c 30000 /dev/zero; printf '\\377 end'");
    const char *output = dig_text(result_of(id), "output");
    cr_assert(strlen(output) <= RESULT_SIZE_MAX && text_ends(output, "\uFFFD end"));
    EVENTUALLY(inspect_file_count("keepers") == 0);
    cr_assert_eq(output_count(id), 1);
}

HOST_TEST(shell, g6_what_a_command_leaves_running_lives_until_it_is_stopped)
{
    const char *id = start_bash("sleep 999 & echo $! > stray; echo up");
    assert_result(result_of(id), "ok", "0", "up\n");
    host_crash("shell");
    TROUPE_OK("run", "-s", id, "--shell", "true");
    cr_assert(pid_is_alive(test_await_pid("stray")));

    TROUPE_OK("stop", id, "--tasks");
    host_await(id, "strays.ended", 1);
    cr_assert_not(pid_is_alive(test_await_pid("stray")));
    EVENTUALLY(inspect_file_count("keepers") == 0);
}

HOST_TEST(shell, a_time_out_kills_what_ignores_term_and_tells_the_model)
{
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'command':%s,'timeout':1.5}}]}]",
                 "(trap '' TERM; echo $BASHPID > stubborn; sleep 999) & echo began; sleep 999");
    json_object *result = result_of(PROMPT("--mode", "auto", "work"));
    assert_result(result, "error", "143", "began\n[The command timed out after 1.5 s");
    cr_assert_not(pid_is_alive(test_await_pid("stubborn")));
}

HOST_TEST(shell, g6_a_stop_reaches_a_command_that_an_earlier_instance_started)
{
    const char *id = start_bash("echo began; " SLOW_WITH_PIDS);
    pid_t shell = test_await_pid("shell");
    host_crash("shell");
    TROUPE_OK("stop", id);
    assert_result(host_await(id, "tool.finished", 1), "cancelled", "143", "began\n");
    cr_assert_not(pid_is_alive(shell));
}

HOST_TEST(shell, g6_a_command_whose_call_was_given_up_is_killed_by_the_next_instance)
{
    const char *id = start_bash(SLOW_WITH_PIDS);
    pid_t shell = test_await_pid("shell");
    host_signal("shell", SIGSTOP);
    TROUPE_OK("stop", id);
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "unknown");
    host_crash("shell");
    EVENTUALLY(!pid_is_alive(shell) && inspect_file_count("keepers") == 0);
}

HOST_TEST(shell, g8_a_command_that_ends_while_no_actor_runs_has_its_real_result)
{
    const char *id = start_bash(SLOW_WITH_PIDS "; echo 42; exit 7");
    pid_t keeper = test_await_pid("keeper");
    host_crash_all();
    test_write("go", "");
    EVENTUALLY(!pid_is_alive(keeper));
    assert_result(result_of(id), "error", "7", "42\n");
    ASSERT_TEXT(test_read("runs"), "x\n");
}

static const char *rows(void)
{
    return SH("mdb_dump -p \"$TROUPE_HOME/state/shell\" | sed -n '/^ command/,+1p'");
}

HOST_TEST(shell, g8_a_command_whose_claim_is_gone_is_known_from_the_store_and_not_run_again)
{
    const char *id = start_bash(SLOW_WITH_PIDS);
    test_await_pid("shell");
    EVENTUALLY(strstr(rows(), "child"));
    host_wipe();
    SH("rm \"$TROUPE_HOME\"/keepers/shell.*");
    test_write("go", "");

    assert_result(result_of(id), "unknown", "null", "Check before you repeat it");
    ASSERT_TEXT(test_read("runs"), "x\n");
    EVENTUALLY(!*rows());
}

HOST_TEST(shell, g8_a_command_whose_claim_is_gone_before_its_pid_is_stored_is_not_run_again)
{
    TROUPE_OK("up");
    const char *id = start_bash(FORMAT("kill -STOP %d; echo x >> runs", host_pid("shell")));
    EVENTUALLY(test_exists("runs"));
    SH("rm \"$TROUPE_HOME\"/keepers/shell.*");
    host_crash("shell");

    assert_result(result_of(id), "unknown", "null", "Check before you repeat it");
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(shell, g8_a_lost_store_neither_cuts_a_command_nor_runs_it_again)
{
    const char *id = start_bash(SLOW_WITH_PIDS "; echo 42");
    test_await_pid("shell");
    host_crash_all();
    SH("rm -r \"$TROUPE_HOME/state/shell\"");
    test_write("go", "");

    assert_result(result_of(id), "ok", "0", "42\n");
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(shell, g8_a_killed_keeper_makes_the_result_unknown_and_takes_its_command_along)
{
    const char *id = start_bash(SLOW_WITH_PIDS);
    pid_t shell = test_await_pid("shell");
    kill(test_await_pid("keeper"), SIGKILL);
    assert_result(result_of(id), "unknown", "null", "Check before you repeat it");
    cr_assert_not(pid_is_alive(shell));
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(shell, g19_down_leaves_no_process_and_the_call_ends_cancelled)
{
    const char *id = start_bash("trap '' TERM; " SLOW_WITH_PIDS);
    test_await_pid("shell");
    kill(test_await_pid("keeper"), SIGSTOP);
    TROUPE_OK("down");
    cr_assert_eq(host_process_count(NULL), 0);
    assert_result(result_of(id), "cancelled", "137", "stopped");
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(shell, g19_the_time_limit_holds_while_no_actor_runs)
{
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'command':%s,'timeout':3}}]}]",
                 SLOW_WITH_PIDS);
    const char *id = PROMPT("--mode", "auto", "work");
    pid_t shell = test_await_pid("shell");
    host_crash_all();
    EVENTUALLY(!pid_is_alive(shell));
    assert_result(result_of(id), "error", "143", "timed out");
}

HOST_TEST(shell, g19_the_output_cap_holds_while_no_actor_runs)
{
    const char *id = start_bash(SLOW_WITH_PIDS "; yes 🙂 | head -n 20000000; echo last");
    pid_t keeper = test_await_pid("keeper");
    host_crash_all();
    test_write("go", "");
    EVENTUALLY(!pid_is_alive(keeper));
    const char *path = host_path(FORMAT("output/%s/c1", id));
    cr_assert_leq(strlen(test_read(path)), OUTPUT_SIZE_MAX);

    const char *output = dig_text(result_of(id), "output");
    cr_assert(text_starts(output, "🙂\n") && text_ends(output, "🙂\nlast\n"));
    ASSERT_HAS(output, "100000005 bytes");
    ASSERT_LACKS(output, "\uFFFD");
}
