/* What the clients make of a job's rounds. */
#include "tests/e2e/tmux.h"
#include "tests/support/acp.h"

static const char SH_HOLD[] = "echo x >> begun; " SH_AWAIT("go");

HOST_TEST(following, run_shows_every_round_and_ends_as_the_check_does)
{
    MODEL_SCRIPT("['First try', {'bash':'touch fixed'}, 'Mended']");
    const char *check = "test -e fixed || { echo BROKEN-$((6 * 7)); exit 3; }";
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--max-rounds", "2", "go"), 2)->err, "--until");
    ASSERT_EXIT(TROUPE("run", "--until", "true", "--shell", "true"), 2);
    ASSERT_EXIT(TROUPE("run", "--until", "true", "--steer", "go"), 2);

    command_t *lost =
        TROUPE("run", "--name", "lost", "-q", "--until", check, "--max-rounds", "1", "go");
    ASSERT_HAS(ASSERT_EXIT(lost, 6)->err, "still fails");
    ASSERT_TEXT(lost->out, "");

    command_t *won = TROUPE("run", "--mode", "auto", "--name", "won", "--until", check,
                            "--idempotency-key", "k", "go");
    ASSERT_TEXT(ASSERT_EXIT(won, 0)->out, "First try\nMended\n");
    ASSERT_HAS(won->err, "    BROKEN-42\n  ✗ error, exit 3\nThe check fails; round 2 begins");
    ASSERT_HAS(won->err, "  ✓ ok\nThe check passes, after 2 rounds\n");
    ASSERT_HAS(TROUPE_OK("log", "won"), "The check passes, after 2 rounds");

    /* A repeat shows that job, and no later one. */
    ASSERT_EXIT(TROUPE("run", "-s", "won", "--shell", "false"), 1);
    json_object *events =
        TROUPE_LINES("run", "--json", "--until", check, "--idempotency-key", "k", "go");
    ASSERT_TEXT(pluck(events, "prompt", "origin"), "user check");
    ASSERT_TEXT(dig_text(events, "-1.type"), "check.ended");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("wait", "lost", "won"), 6)->err, "won:\ntroupe: turn 3 failed");
    ASSERT_EXIT(TROUPE("wait", "won", "lost"), 1);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("wait", "lost", "nobody"), 1)->err, "nobody");
}

HOST_TEST(following, run_and_wait_outlast_a_crash_in_a_check_and_ctrl_c_stops_it)
{
    MODEL_SCRIPT("['Done']");
    ASSERT_EXIT(TROUPE("run", "--name", "quick", "go"), 0);
    command_t *run = TROUPE_START("run", "--name", "slow", "--until", SH_HOLD, "go");
    AWAIT_ERR(run, "• check");
    EVENTUALLY(test_exists("begun"));
    command_t *waiter = TROUPE_START("wait", "slow", "quick");
    AWAIT_ERR(waiter, "quick: done");
    host_crash_all();
    ASSERT_HAS(ASSERT_EXIT(TROUPE("wait", "quick", "slow", "--timeout", "0"), 124)->err,
               "slow: not done yet");

    kill(run->pid, SIGINT);

    ASSERT_EXIT(run, 130);
    ASSERT_EXIT(waiter, 4);
    ASSERT_TEXT(pluck(host_events("slow"), "check.ended", "end"), "stopped");
    ASSERT_TEXT(test_read("begun"), "x\n");

    PROMPT("-s", "slow", "--until", SH_HOLD, "again");
    host_await("slow", "script.started", 2);
    ASSERT_LACKS(ASSERT_EXIT(TROUPE("stop", "slow"), 0)->err, "Nothing to stop");
    ASSERT_EXIT(TROUPE("wait", "slow", "--timeout", "0"), 4);

    /* An editor sees a check as a call, and can cancel it. */
    const char *id = PROMPT("-s", "slow", "--until", SH_HOLD, "once more");
    host_await(id, "script.started", 3);
    acp_t *acp = acp_open("{}");
    acp_load(acp, id);
    ASSERT_TEXT(pluck(acp_updates(acp, "tool_call"), NULL, "kind"), "execute execute execute");
    acp_cancel(acp, id);
    ASSERT_EXIT(TROUPE("wait", id), 4);
}

HOST_TEST(following, the_interactive_session_checks_its_first_prompt_and_esc_stops_that)
{
    MODEL_SCRIPT("['One', 'Two']");
    ASSERT_EXIT(TROUPE("--until", "false", "--max-rounds", "2", .input = "go\n"), 6);
    tmux_open(100, 30);
    tmux_chat("troupe --name it --until 'tail -f /dev/null'");
    KEYS("go", "Enter");
    AWAIT_SCREEN("Checking");
    KEYS("Escape");
    AWAIT_SCREEN("Interrupted before the check had passed");
    KEYS("more", "Enter");
    AWAIT_SCREEN("Two");
    ASSERT_EXIT(TROUPE("wait", "it"), 0);
    ASSERT_TEXT(pluck(host_events("it"), "check.ended", "end"), "stopped");
    tmux_leave();
}
