/* G8: what becomes of a stdio server, and of its call, when things stop or die. */
#include "proto/os/file.h"
#include "tests/support/mcp.h"

#define SLOW_ECHO ECHO("{'text':'at last','wait':'go'}")

static const char *in_slow_call(const char *trait)
{
    mcp_config(mcp_stdio("docs", trait));
    MODEL_SCRIPT("[" SLOW_ECHO "," ECHO("{'text':'next'}") "]");
    return mcp_turn_in_call();
}

static void check_both_calls_were_sent_once(const char *id)
{
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(mcp_results(id), "ok: docs/echo says at last|ok: docs/echo says next");
    cr_assert_eq(mcp_count("docs", "tools/call"), 2);
    cr_assert_eq(mcp_count("docs", "start"), 1);
}

HOST_TEST(mcp_crash, G8_a_call_outlives_the_actor_however_often_it_dies)
{
    const char *id = in_slow_call("modern");
    for (int i = 0; i < 3; i++)
        host_crash("mcp");
    test_write("go", "");
    check_both_calls_were_sent_once(id);
}

HOST_TEST(mcp_crash, G8_an_answer_that_comes_while_the_whole_host_is_away_is_the_result)
{
    const char *id = in_slow_call("");
    host_crash_all();
    test_write("go", "");
    EVENTUALLY(*SH("cat \"$0\"/.mcp.*/out | grep 'at last' || true",
                   home_keepers(test_arena(), host_home())));
    check_both_calls_were_sent_once(id);
}

HOST_TEST(mcp_crash, G8_an_answer_that_was_read_and_not_logged_is_read_again)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ECHO("{'wait':'go','padding':3000000}") "]");
    const char *id = mcp_turn_in_call();
    host_signal("registry", SIGSTOP);
    test_write("go", "");
    EVENTUALLY(file_list(test_arena(), home_output(test_arena(), host_home(), id)).count);
    host_crash_all();
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_HAS(mcp_results(id), "ok: docs/echo says nothing...");
    cr_assert_eq(mcp_count("docs", "tools/call"), 1);
}

HOST_TEST(mcp_crash, a_request_that_follows_an_unlogged_answer_gets_one_reply)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT(
        "[" ECHO("{'text':'at last','wait':'go','then':'ping'}") "," ECHO("{'text':'next'}") "]");
    const char *id = mcp_turn_in_call();
    host_signal("registry", SIGSTOP);
    test_write("go", "");
    EVENTUALLY(mcp_count("docs", "response"));
    host_crash_all();
    check_both_calls_were_sent_once(id);
    cr_assert_eq(mcp_count("docs", "response"), 1);
}

HOST_TEST(mcp_crash, G8_no_call_is_lost_or_repeated_wherever_the_actor_is_killed)
{
    enum { CALL_COUNT = 40 };
    buf_t script = {0};
    buf_t texts = {0};
    for (int i = 0; i < CALL_COUNT; i++) {
        json_format(&script, ECHO("{'text':'%i'}") ",", (int64_t)i);
        buf_printf(&texts, i ? " %d" : "%d", i);
    }
    MODEL_SCRIPT("[%j'Done']", buf_finish(&script, test_arena()));
    mcp_config(mcp_stdio("docs", ""));
    const char *id = mcp_turn_in_call();
    uint64_t seed = 1;
    for (size_t count = 1; count < CALL_COUNT; count = mcp_count("docs", "tools/call")) {
        EVENTUALLY(mcp_count("docs", "tools/call") > count);
        usleep((useconds_t)test_random(&seed, 10000)); /* to fall on another step each time */
        host_kill("mcp");
        EVENTUALLY(host_pid("mcp"));
    }
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(pluck(mcp_heard("docs", "tools/call"), NULL, "params.arguments.text"),
                buf_finish(&texts, test_arena()));
    cr_assert_eq(test_count(mcp_results(id), "ok: docs/echo says"), CALL_COUNT);
    cr_assert_eq(mcp_count("docs", "start"), 1);
}

HOST_TEST(mcp_crash, an_idle_server_keeps_its_pid_across_a_crash_of_the_actor)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("['Hello'," ECHO("{}") "]");
    const char *id = mcp_turn();
    host_crash("mcp");
    TROUPE_OK("run", "-s", id, "again");
    ASSERT_TEXT(mcp_results(id), "ok: docs/echo says nothing");
    cr_assert_eq(mcp_count("docs", "start"), 1);
    cr_assert_eq(mcp_count("docs", "initialize"), 1);
}

HOST_TEST(mcp_crash, G8_a_call_whose_server_died_with_the_machine_is_unknown)
{
    const char *id = in_slow_call("");
    host_wipe();
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "unknown ok");
    cr_assert_eq(mcp_count("docs", "tools/call"), 2);
}

HOST_TEST(mcp_crash, a_stop_cancels_the_call_and_leaves_the_server)
{
    const char *id = in_slow_call("");
    TROUPE_OK("stop", id);
    ASSERT_HAS(mcp_results(id), "cancelled: ");
    EVENTUALLY(mcp_count("docs", "notifications/cancelled"));
    ASSERT_TEXT(dig_text(mcp_heard("docs", "notifications/cancelled"), "0.params.requestId"),
                dig_text(mcp_heard("docs", "tools/call"), "0.id"));

    /* It answers all the same, and that is not taken for the next call's result. */
    test_write("go", "");
    TROUPE_OK("run", "-s", id, "again");
    ASSERT_HAS(mcp_results(id), "|ok: docs/echo says next");
    cr_assert_eq(mcp_count("docs", "start"), 1);
}

HOST_TEST(mcp_crash, down_ends_even_a_stubborn_server_and_its_call_ends_cancelled)
{
    const char *id = in_slow_call("stubborn");
    pid_t pid = mcp_pid("docs");
    TROUPE_OK("down");
    cr_assert_not(pid_is_alive(pid));
    cr_assert_eq(mcp_count("docs", "end"), 1, "its input ends first");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "cancelled ok");
}

HOST_TEST(mcp_crash, few_servers_of_finished_sessions_stay_and_none_after_a_crash)
{
    test_write("wrapper", "\"$1\" . docs stubborn; true\n");
    mcp_config(test_json("'command':'sh','args':['wrapper',%s]", MCP_PROGRAM));
    for (int i = 0; i < 12; i++)
        TROUPE_OK("run", "work");
    cr_assert_eq(mcp_count("docs", "start"), 12);
    EVENTUALLY(host_process_count("wrapper") == 8);

    host_crash_all();
    TROUPE_OK("up");
    EVENTUALLY(host_process_count(MCP_PROGRAM) == 0);
    EVENTUALLY(
        !*SH("ls -A \"$0\" | grep 'mcp[.]' || true", home_keepers(test_arena(), host_home())));
}

HOST_TEST(mcp_crash, deleting_a_session_ends_its_servers)
{
    mcp_config(mcp_stdio("docs", ""));
    TROUPE_OK("rm", mcp_turn());
    EVENTUALLY(mcp_count("docs", "end") == 1);

    TROUPE_OK("rm", "--force", in_slow_call(""));
    EVENTUALLY(mcp_count("docs", "end") == 2);
}
