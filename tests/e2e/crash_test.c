/* What the user sees when something dies: kill -9 of each process, and of all, in mid-turn. */
#include "proto/base/text.h"
#include "tests/e2e/scene.h"

/* Crashes each actor in turn, less one, and checks that no other is replaced with it (G7). */
static void crash_each_except(const char *spared)
{
    json_object *actors = host_actors();
    cr_assert_geq(json_count(actors), 8);
    for (size_t i = 0; i < json_count(actors); i++) {
        const char *name = json_str(json_at(actors, i), "name");
        if (text_equal(name, spared))
            continue;
        const char *others = host_pids_except(name);
        host_crash(name);
        ASSERT_TEXT(host_pids_except(name), others);
    }
}

/* G7, G8 */
HOST_TEST(crash, a_command_runs_once_to_its_real_result_though_each_actor_is_killed)
{
    const char *session = scene_in_command();

    crash_each_except(NULL);

    scene_finish_command(session);
    cr_assert_eq(model_request_count(), 2);
}

/* G7, G14 */
HOST_TEST(crash, a_reply_is_not_cut_by_the_death_of_any_actor_but_its_executor)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    TROUPE_OK("up");
    command_t *run = TROUPE_START("run", "--name", "talk", "go");
    AWAIT_OUT(run, "Hel");

    crash_each_except(host_busy_executor());
    scene_release();

    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, "Hello\n");
    ASSERT_LACKS(run->err, "Server restarted");
    ASSERT_TEXT(pluck_joined(host_events("talk"), "text", "text", ""), "Hello");
    cr_assert_eq(model_request_count(), 1);
}

HOST_TEST(crash, no_byte_of_a_fast_reply_is_lost_or_doubled_while_registry_and_broker_keep_dying)
{
    buf_t chunks = {0};
    buf_t whole = {0};
    for (int i = 0; i < 600; i++) {
        buf_printf(&chunks, "\"%d é\",", i);
        buf_printf(&whole, "%d é", i);
    }
    buf_puts(&whole, "end\n");
    MODEL_SCRIPT("[{'delay':3,'chunks':[%j{'wait':'go'},'end']}]",
                 buf_finish(&chunks, test_arena()));
    TROUPE_OK("up");
    command_t *run = TROUPE_START("run", "go");

    for (int i = 0; i < 600; i += 60) {
        AWAIT_OUT(run, FORMAT("%d é", i));
        host_crash(i % 120 ? "broker" : "registry");
    }
    scene_release();

    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, buf_finish(&whole, test_arena()));
    cr_assert_eq(model_request_count(), 1);
}

HOST_TEST(crash, a_turn_goes_on_when_its_client_is_killed_and_another_reads_it_all)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    command_t *run = TROUPE_START("run", "--name", "talk", "go");
    AWAIT_OUT(run, "Hel");

    kill(-run->pid, SIGKILL);
    ASSERT_EXIT(run, 128 + SIGKILL);
    scene_release();

    TROUPE_OK("wait", "talk");
    ASSERT_HAS(TROUPE_OK("log", "talk"), "Hello");
    cr_assert_eq(scene_interruptions("talk"), 0);
}

/* G14 */
HOST_TEST(crash, a_new_broker_finds_the_same_instances_and_turns)
{
    const char *session = scene_in_stream();
    json_object *before = where(host_actors(), "restarts", "0");

    host_crash("broker");

    for (size_t i = 0; i < json_count(before); i++) {
        json_object *actor = json_at(before, i);
        const char *name = json_str(actor, "name");
        if (!text_equal(name, "broker"))
            EVENTUALLY(json_object_equal(host_actor(name), actor));
    }
    cr_assert_eq(scene_interruptions(session), 0);
}

HOST_TEST(crash, without_a_coordinator_a_running_turn_ends_and_a_new_one_waits)
{
    const char *running = scene_in_stream();
    host_signal("supervisor", SIGSTOP);
    host_kill("coordinator");

    const char *waiting = PROMPT("another");
    scene_release();

    TROUPE_OK("wait", running);
    ASSERT_TEXT(dig_text(host_show(waiting), "status"), "queued");
    host_signal("supervisor", SIGCONT);
    TROUPE_OK("wait", waiting);
}

/* G3, G9 */
HOST_TEST(crash, a_reply_cut_with_its_executor_is_marked_once_and_asked_for_again)
{
    MODEL_SCRIPT("[[{'text':'cut short','hang':true}, 'whole']]");
    command_t *run = TROUPE_START("run", "--name", "talk", "go");
    AWAIT_OUT(run, "cut short");
    host_await("talk", "text", 1);

    host_crash(host_busy_executor());

    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, "cut short\nwhole\n");
    cr_assert_eq(test_count(run->err, "Server restarted"), 1, "%s", run->err);
    cr_assert_eq(test_count(TROUPE_OK("log", "talk"), "Server restarted"), 1);
    json_object *events = host_events("talk");
    ASSERT_TEXT(pluck(events, "turn.started", "turn"), "1");
    ASSERT_TEXT(pluck(events, "turn.interrupted", "reason"), "restart");
    ASSERT_TEXT(pluck_joined(events, "text", "text", ""), "cut shortwhole");
    cr_assert_eq(model_request_count(), 2);
    cr_assert(json_object_equal(model_body(0), model_body(1)));

    TROUPE_OK("run", "-s", "talk", "more");
    ASSERT_TEXT(model_heard(-1, "assistant"), "whole");
}

/* The model refuses signed thinking after any other prefix than its own. */
HOST_TEST(crash, signed_thinking_is_still_good_on_another_executor_after_a_crash)
{
    MODEL_SCRIPT("[{'thinking':'hm','bash':'" SLOW_COMMAND "'}]");
    const char *session = PROMPT("--mode", "auto", "--model", "anthropic/mock", "work");
    EVENTUALLY(*test_read("runs"));

    host_crash_all();
    scene_release();

    TROUPE_OK("wait", session);
    ASSERT_TEXT(dig_text(model_body(-1), "messages.1.content.0.thinking"), "hm");
}

HOST_TEST(crash, nobody_notices_a_dead_supervisor_and_the_next_one_adopts_the_actors)
{
    const char *session = scene_in_command();
    const char *others = host_pids_except("supervisor");

    host_kill("supervisor");
    TROUPE_OK("ls");

    cr_assert_gt(host_pid("supervisor"), 0);
    ASSERT_TEXT(host_pids_except("supervisor"), others);
    host_crash("shell");
    scene_finish_command(session);
    cr_assert_eq(scene_interruptions(session), 0);
}

HOST_TEST(crash, an_attached_client_replaces_a_dead_supervisor)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    AWAIT_OUT(TROUPE_START("run", "go"), "Hel");

    host_kill("supervisor");

    EVENTUALLY(host_pid("supervisor"));
}

/* G1, G2, G8 */
HOST_TEST(crash, a_follower_revives_a_host_that_all_died_and_queued_prompts_run_once_in_order)
{
    MODEL_SCRIPT("[" SLOW_CALL ", 'one', 'two', 'three']");
    command_t *run = TROUPE_START("run", "--mode", "auto", "--name", "work", "ALPHA");
    EVENTUALLY(*test_read("runs"));
    PROMPT("-s", "work", "BRAVO");
    PROMPT("-s", "work", "CHARLIE");

    host_crash_all();
    scene_release();

    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, "one\n");
    TROUPE_OK("wait", "work");
    ASSERT_TEXT(scene_endings("work"), "1 completed, 2 completed, 3 completed");
    ASSERT_TEXT(model_heard(-1, "user"), "ALPHA|BRAVO|CHARLIE");
    ASSERT_HAS(model_heard(-1, "tool"), "42");
    ASSERT_TEXT(test_read("runs"), "x\n");
}

/* G8 */
HOST_TEST(crash, a_command_that_ends_while_no_actor_runs_has_its_real_result)
{
    const char *session = scene_in_command();
    host_crash_all();

    scene_release();
    EVENTUALLY(host_process_count(NULL) == 0);

    scene_finish_command(session);
}

/* G19 */
HOST_TEST(crash, a_time_limit_holds_while_no_actor_runs)
{
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'command':'" SLOW_COMMAND
                 "','timeout':3}}]}]");
    const char *session = PROMPT("--mode", "auto", "work");
    EVENTUALLY(*test_read("runs"));

    host_crash_all();

    EVENTUALLY(host_process_count(NULL) == 0);
    TROUPE_OK("wait", session);
    ASSERT_TEXT(pluck(host_events(session), "tool.finished", "status"), "error");
}

/* G4, G8 */
HOST_TEST(crash, after_a_power_cut_a_call_is_unknown_and_is_not_run_again)
{
    const char *session = scene_in_command();

    host_wipe();

    TROUPE_OK("wait", session);
    ASSERT_TEXT(pluck(host_events(session), "tool.finished", "status"), "unknown");
    ASSERT_HAS(model_heard(-1, "tool"), "unknown");
    ASSERT_TEXT(test_read("runs"), "x\n");
    cr_assert_eq(scene_interruptions(session), 1);
}

/* G4, G8 */
HOST_TEST(crash, each_call_of_many_turns_runs_once_under_kills_at_random_moments)
{
    static const char *const names[] = {"broker", "registry",   "coordinator", "files",
                                        "shell",  "executor-1", "executor-2"};
    enum { TURN_COUNT = 24 };
    MODEL_SCRIPT(
        "[{'bash':'echo $TURN >> runs'}, {'calls':[{'name':'read','input':{'path':'runs'}}]}]");
    TROUPE_OK("up");
    uint64_t seed = 1;
    buf_t expected = {0};

    for (int turn = 0; turn < TURN_COUNT; turn++) {
        command_t *run =
            TROUPE_START("run", "--mode", "auto", "work", .env = {FORMAT("TURN=%d", turn)});
        usleep((useconds_t)test_random(&seed,
                                       60000)); /* to vary the moment, and to wait for nothing */
        host_crash(names[test_random(&seed, ARRAY_COUNT(names))]);
        ASSERT_EXIT(run, 0);
        buf_printf(&expected, "%d\n", turn);
    }

    ASSERT_TEXT(test_read("runs"), buf_finish(&expected, test_arena()));
    json_object *events = host_events("--all");
    cr_assert_eq(count_of(events, "turn.ended"), TURN_COUNT);
    cr_assert_eq(count_of(where(events, "status", "ok"), "tool.finished"), 2 * TURN_COUNT);
}
