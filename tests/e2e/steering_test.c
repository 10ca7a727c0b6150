/* Steers, pauses and budgets. */
#include "proto/base/clock.h"
#include "tests/support/host.h"

#define GATED "echo x >> runs; " SH_AWAIT("go")
#define A_DOLLAR_A_REQUEST                                                                         \
    "{'mode':'auto','models':{'openai/mock':{'price':{'input':100000,'output':0}}}}"

HOST_TEST(steer, G2_it_joins_the_running_turn_at_its_next_step_also_after_a_crash)
{
    MODEL_SCRIPT("[{'bash':'" GATED "'}]");
    const char *id = PROMPT("--mode", "auto", "WORK");
    EVENTUALLY(test_exists("runs"));
    PROMPT("-s", id, "QUEUED");
    ASSERT_TEXT(
        dig_text(TROUPE_JSON("run", "--detach", "--json", "-s", id, "--steer", "LEFT"), "turn"),
        "1");
    host_crash_all();
    test_write("go", "");

    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(model_heard(1, "user"), "WORK|LEFT");
    ASSERT_TEXT(model_heard(2, "user"), "WORK|LEFT|QUEUED");
    ASSERT_TEXT(pluck(dig(host_show(id), "turns"), NULL, "prompt"), "WORK QUEUED");
}

HOST_TEST(steer, one_that_comes_during_the_last_reply_keeps_the_turn_going)
{
    MODEL_SCRIPT("[{'chunks':['Almost ', {'wait':'go'}, 'done']}, 'Turned']");
    const char *id = PROMPT("WORK");
    host_await(id, "text", 1);
    command_t *steer = TROUPE_START("run", "-s", id, "--steer", "LEFT");
    host_await(id, "prompt", 2);
    test_write("go", "");

    ASSERT_HAS(ASSERT_EXIT(steer, 0)->out, "Turned\n");
    ASSERT_TEXT(pluck(dig(model_body(1), "messages"), NULL, "role"), "system user assistant user");
    ASSERT_TEXT(pluck(host_events(id), "turn.ended", "turn"), "1");
}

HOST_TEST(steer, with_no_turn_it_is_the_next_one_and_one_that_is_stopped_is_never_heard)
{
    MODEL_SCRIPT("[[{'text':'Hm','hang':true}, 'Fine']]");
    const char *id = PROMPT("--steer", "FIRST");
    host_await(id, "text", 1);
    PROMPT("-s", id, "--steer", "UNHEARD");
    TROUPE_OK("stop", id);
    TROUPE_OK("run", "-s", id, "--steer", "SECOND");
    ASSERT_HAS(model_heard(-1, "user"), "FIRST|SECOND\n\n<troupe>The user stopped");
    ASSERT_TEXT(pluck(host_events(id), "prompt", "turn"), "1 1 2");
}

HOST_TEST(pause, G29_the_current_command_finishes_and_nothing_more_starts_across_restarts)
{
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'command':'" GATED "'}},"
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

HOST_TEST(budget, G30_money_that_is_spent_stays_spent_until_the_limit_is_raised)
{
    HOST_CONFIG(A_DOLLAR_A_REQUEST);
    MODEL_SCRIPT("[{'bash':'true'}, {'bash':'true'}, {'bash':'true'}]");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--name", "b", "--max-cost", "2", "work"), 5)->err,
               "--max-cost");
    host_crash_all();
    ASSERT_EXIT(TROUPE("run", "-s", "b", "more"), 5);
    cr_assert_eq(model_request_count(), 2);
    TROUPE_OK("run", "-s", "b", "--shell", "true");

    TROUPE_OK("run", "-s", "b", "--max-cost", "9", "more");
    ASSERT_TEXT(dig_text(host_show("b"), "cost"), "4");
    ASSERT_TEXT(pluck(host_events("b"), "turn.ended", "reason"), "budget budget null null");
}

HOST_TEST(budget, G30_a_limit_on_cost_needs_a_price_and_a_number)
{
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--max-cost", "1", "work"), 1)->err,
               "price of openai/mock");
    ASSERT_EXIT(TROUPE("run", "--max-cost", "-1", "work"), 2);
    ASSERT_EXIT(TROUPE("run", "--max-cost", "nan", "work"), 2);
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 0);
}

HOST_TEST(budget, G30_time_counts_while_a_command_runs)
{
    MODEL_SCRIPT("[{'bash':'sleep 2'}, {'bash':'touch second'}]");
    ASSERT_HAS(
        ASSERT_EXIT(TROUPE("run", "--mode", "auto", "--name", "t", "--max-time", "2", "work"), 5)
            ->err,
        "--max-time");
    host_crash_all();
    ASSERT_EXIT(TROUPE("run", "-s", "t", "more"), 5);
    cr_assert(model_request_count() == 1 && !test_exists("second"));
}

/* A session whose command has used up its time, and still runs. */
static const char *overrun(void)
{
    MODEL_SCRIPT("[{'bash':'sleep 1.2; " GATED "'}]");
    const char *id = PROMPT("--mode", "auto", "--max-time", "1", "work");
    EVENTUALLY(test_exists("runs"));
    return id;
}

HOST_TEST(budget, G30_time_counts_up_to_a_stop)
{
    const char *id = overrun();
    TROUPE_OK("stop", id);
    ASSERT_EXIT(TROUPE("run", "-s", id, "more"), 5);
}

HOST_TEST(budget, G30_time_counts_up_to_the_crash_of_an_executor)
{
    const char *id = overrun();
    host_crash(host_busy_executor());
    test_write("go", "");
    ASSERT_EXIT(TROUPE("wait", id), 5);
}

HOST_TEST(budget, G30_time_counts_up_to_the_crash_of_the_whole_host)
{
    const char *id = overrun();
    TROUPE_OK("ls"); /* the registry's last sign of life */
    host_crash_all();
    test_write("go", "");
    ASSERT_EXIT(TROUPE("wait", id), 5);
}

/* Lets a second pass, and gives how much did. */
static int64_t idle_ms(void)
{
    int64_t start_ms = clock_wall_ms();
    SH("sleep 1");
    return clock_wall_ms() - start_ms;
}

HOST_TEST(budget, G30_time_does_not_count_while_a_person_is_waited_for_or_the_host_is_away)
{
    MODEL_SCRIPT("[{'bash':'true'}, [{'text':'Hm','hang':true}, 'Done']]");
    ASSERT_EXIT(TROUPE("run", "--name", "t", "--max-time", "1h", "work"), 3);
    int64_t left_out_ms = idle_ms();
    TROUPE_OK("answer", "t", "allow");
    host_await("t", "text", 1);
    TROUPE_OK("down");
    left_out_ms += idle_ms();

    ASSERT_EXIT(TROUPE("wait", "t"), 0);
    int64_t whole_ms = json_int(host_await("t", "turn.ended", 1), "time", 0) -
                       json_int(host_await("t", "turn.started", 1), "time", 0);
    cr_assert_leq(json_int(host_show("t"), "active_ms", INT64_MAX), whole_ms - left_out_ms);
}
