/* Steers, which are prompts that join the running turn. */
#include "tests/e2e/scene.h"

HOST_TEST(steer, G2_it_joins_the_running_turn_at_its_next_step_also_after_a_crash)
{
    MODEL_SCRIPT("[{'bash':'" SLOW_COMMAND "'}]");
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

HOST_TEST(steer, a_command_that_hangs_goes_on_as_a_task)
{
    MODEL_SCRIPT("[{'bash':'echo x >> runs; echo early; " SH_AWAIT("go") "; echo late'}]");
    const char *id = PROMPT("--mode", "auto", "WORK");
    EVENTUALLY(test_exists("runs"));
    PROMPT("-s", id, "--steer", "LEFT");
    host_crash("shell");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("wait", id), 0)->err, "1 background task still running");
    ASSERT_HAS(model_heard(-1, "tool"), "as task t1");
    ASSERT_HAS(model_heard(-1, "user"), "LEFT");

    host_crash_all();
    test_write("go", "");
    ASSERT_EXIT(TROUPE("wait", id, "--tasks"), 0);
    ASSERT_HAS(model_heard(-1, "user"), "early\nlate\n");
    ASSERT_TEXT(TROUPE_OK("tasks", id, "--output", "t1"), "early\nlate\n");
    ASSERT_TEXT(test_read("runs"), "x\n");
}
