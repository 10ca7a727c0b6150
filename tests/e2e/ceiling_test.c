/* A cut turn goes on by itself, but not for ever (G12), and is said to only when it does (G13). */
#include "proto/wire/limits.h"
#include "tests/e2e/scene.h"

static void crash_its_executor_at(size_t request_count)
{
    EVENTUALLY(model_request_count() == request_count);
    host_crash(host_busy_executor());
}

HOST_TEST(ceiling, the_fifth_interruption_fails_the_turn_and_the_count_survives_restarts)
{
    const char *session = scene_in_stream();

    for (size_t count = 1; count <= INTERRUPTION_COUNT_MAX; count++) {
        EVENTUALLY(model_request_count() == count);
        host_crash_all();
        TROUPE_OK("up");
    }
    crash_its_executor_at(INTERRUPTION_COUNT_MAX + 1);

    ASSERT_EXIT(TROUPE("wait", session), 1);
    ASSERT_TEXT(pluck(host_events(session), "turn.interrupted", "resumes"),
                "true true true true false");
    scene_release();
    TROUPE_OK("run", "-s", session, "again");
    ASSERT_TEXT(scene_endings(session), "1 failed restart, 2 completed");
}

HOST_TEST(ceiling, a_whole_reply_starts_the_count_again)
{
    MODEL_SCRIPT("[[{'hang':true}, {'hang':true}, {'hang':true}, {'bash':'true'}],"
                 " [{'hang':true}, {'hang':true}, {'hang':true}, 'Done']]");
    const char *session = PROMPT("--mode", "auto", "work");

    for (size_t count = 1; count <= 7; count++)
        if (count != 4)
            crash_its_executor_at(count);

    TROUPE_OK("wait", session);
    cr_assert_eq(scene_interruptions(session), 6);
}

HOST_TEST(ceiling, turns_that_were_cut_three_times_are_held_apart)
{
    HOST_CONFIG("{'executors':1}");
    const char *one = scene_in_stream();
    const char *other = PROMPT("talk too");

    for (size_t round = 1; round <= 3; round++)
        crash_its_executor_at(2 * round);
    crash_its_executor_at(7);
    scene_release();

    TROUPE_OK("wait", one);
    TROUPE_OK("wait", other);
    cr_assert_eq(scene_interruptions(one) + scene_interruptions(other), 7);
}

HOST_TEST(ceiling, without_resume_a_cut_turn_fails_once_and_is_not_said_to_continue)
{
    HOST_CONFIG("{'resume':false}");
    MODEL_SCRIPT("[[{'text':'cut short','hang':true}, 'fresh']]");
    command_t *run = TROUPE_START("run", "--name", "once", "go");
    AWAIT_OUT(run, "cut short");

    host_crash(host_busy_executor());

    ASSERT_HAS(ASSERT_EXIT(run, 1)->err, "Server restarted");
    ASSERT_LACKS(run->err, "ontinuing");
    host_crash_all();
    ASSERT_TEXT(TROUPE_OK("run", "-s", "once", "again"), "fresh\n");
    ASSERT_TEXT(scene_endings("once"), "1 failed restart, 2 completed");
}

HOST_TEST(ceiling, without_resume_a_turn_cut_in_a_command_leaves_a_transcript_that_the_model_takes)
{
    HOST_CONFIG("{'resume':false}");
    const char *session = scene_in_command();

    host_crash(host_busy_executor());

    ASSERT_EXIT(TROUPE("wait", session), 1);
    cr_assert_eq(count_of(host_events(session), "tool.finished"), 1);
    TROUPE_OK("run", "-s", session, "again");
    ASSERT_TEXT(test_read("runs"), "x\n");
}
