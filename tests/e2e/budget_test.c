/* G30: the limits on a session's cost and working time. */
#include "tests/e2e/scene.h"

#define A_DOLLAR_A_REQUEST                                                                         \
    "{'mode':'auto','models':{'openai/mock':{'price':{'input':100000,'output':0}}}}"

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
    MODEL_SCRIPT("[{'bash':'sleep 1.2; " SLOW_COMMAND "'}]");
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
