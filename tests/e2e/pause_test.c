/* G29: a paused session starts nothing. */
#include "tests/e2e/scene.h"

HOST_TEST(pause, G29_the_current_command_finishes_and_nothing_more_starts_across_restarts)
{
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'command':'" SLOW_COMMAND "'}},"
                 "{'name':'bash','input':{'command':'touch second'}}]}]");
    const char *id = PROMPT("--mode", "auto", "work");
    EVENTUALLY(test_exists("runs"));
    TROUPE_OK("pause", id);
    test_write("go", "");
    host_await(id, "tool.finished", 1);
    host_crash_all();
    PROMPT("-s", id, "queued");
    TROUPE_OK("down");
    TROUPE_OK("run", "--shell", "true");

    ASSERT_TEXT(dig_text(host_show(id), "status"), "paused");
    cr_assert(!test_exists("second") && model_request_count() == 1);
    TROUPE_OK("unpause", id);
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "ok ok");
    ASSERT_TEXT(pluck(host_events(id), "turn.ended", "turn"), "1 2");
}

HOST_TEST(pause, G29_an_answer_starts_nothing_and_its_clock_lifts_it_after_a_crash)
{
    MODEL_SCRIPT("[{'bash':'touch ran'}]");
    ASSERT_EXIT(TROUPE("run", "--name", "slow", "work"), 3);
    TROUPE_OK("pause", "slow");
    TROUPE_OK("answer", "slow", "allow");
    TROUPE_OK("pause", "slow", "--for", "1.5s");
    host_crash_all();

    ASSERT_EXIT(TROUPE("wait", "slow"), 0);
    ASSERT_HAS(pluck(host_events("slow"), NULL, "type"),
               "request.closed session.paused session.unpaused");
    cr_assert_geq(json_int(host_await("slow", "tool.started", 1), "time", 0),
                  json_int(host_await("slow", "session.paused", 2), "until", INT64_MAX));
    cr_assert(test_exists("ran"));
}

HOST_TEST(pause, G6_a_paused_turn_can_be_stopped)
{
    const char *id = PROMPT("first");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    TROUPE_OK("pause", id);
    command_t *run = TROUPE_START("run", "-s", id, "second");
    AWAIT_ERR(run, "troupe unpause");
    TROUPE_OK("stop", id);
    ASSERT_EXIT(run, 4);
    cr_assert_eq(model_request_count(), 1);
}
