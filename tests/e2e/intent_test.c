/* What the user asked for, answered or stopped holds across any crash, and is applied once. */
#include "tests/e2e/scene.h"

static const char *open_request(void)
{
    MODEL_SCRIPT("{'work':[{'bash':'echo x >> runs'}]}");
    ASSERT_EXIT(TROUPE("run", "--name", "asks", "work"), 3);
    return dig_text(host_show("asks"), "requests.0.request");
}

/* G1 */
HOST_TEST(intent, a_prompt_that_was_acknowledged_survives_a_power_cut_and_its_repeat_is_the_same)
{
    TROUPE_OK("up");
    host_signal("coordinator", SIGSTOP);
    const char *session = PROMPT("--idempotency-key", "k", "go");

    host_wipe();

    ASSERT_TEXT(PROMPT("--idempotency-key", "k", "go"), session);
    TROUPE_OK("wait", session);
    ASSERT_TEXT(scene_endings(session), "1 completed");
    cr_assert_eq(model_request_count(), 1);
}

/* G1 */
HOST_TEST(intent, a_prompt_that_a_dying_registry_swallowed_is_sent_again_and_runs_once)
{
    TROUPE_OK("up");
    command_t *tap = TROUPE_START("tap", "--json");
    EVENTUALLY(TROUPE_OK("ls") && *command_poll(tap)->out);
    host_signal("registry", SIGSTOP);
    command_t *run = TROUPE_START("run", "swallowed");
    AWAIT_OUT(tap, "swallowed");

    host_kill("registry");

    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, "done\n");
    ASSERT_TEXT(pluck(host_events("--all"), "prompt", "text"), "swallowed");
}

/* G11 */
HOST_TEST(intent, a_request_stays_open_under_its_id_through_a_crash_a_power_cut_and_down)
{
    const char *request = open_request();

    host_crash_all();
    ASSERT_EXIT(TROUPE("wait", "asks"), 3);
    host_wipe();
    ASSERT_EXIT(TROUPE("wait", "asks"), 3);
    TROUPE_OK("down");

    ASSERT_TEXT(pluck(json_get(host_show("asks"), "requests"), NULL, "request"), request);
    cr_assert_not(test_exists("runs"));
    TROUPE_OK("answer", "asks", "allow", "--request", request);
    TROUPE_OK("wait", "asks");
    ASSERT_TEXT(test_read("runs"), "x\n");
    ASSERT_TEXT(pluck(host_events("asks"), "request.closed", "answer"), "allow");
    cr_assert_eq(scene_interruptions("asks"), 0);
}

/* G1 */
HOST_TEST(intent, an_answer_survives_a_power_cut_and_its_repeat_does_nothing)
{
    const char *request = open_request();
    host_signal("shell", SIGSTOP);
    TROUPE_OK("answer", "asks", "allow");

    host_wipe();

    TROUPE_OK("answer", "asks", "allow", "--request", request);
    TROUPE_OK("wait", "asks");
    ASSERT_TEXT(test_read("runs"), "x\n");
    cr_assert_eq(count_of(host_events("asks"), "request.closed"), 1);
}

/* G10 */
HOST_TEST(intent, what_was_declined_stays_declined)
{
    open_request();
    TROUPE_OK("answer", "asks", "deny");

    host_crash_all();

    scene_run_another();
    ASSERT_EXIT(TROUPE("wait", "asks"), 4);
    ASSERT_TEXT(scene_endings("asks"), "1 stopped user");
    cr_assert_not(test_exists("runs"));
    cr_assert_eq(model_request_count(), 2);
}

/* G9, G10 */
HOST_TEST(intent, a_stopped_reply_says_interrupted_and_stays_stopped)
{
    const char *session = scene_in_stream();
    TROUPE_OK("stop", session);

    host_crash_all();

    scene_run_another();
    ASSERT_TEXT(scene_endings(session), "1 stopped user");
    const char *log = TROUPE_OK("log", session);
    ASSERT_HAS(log, "Interrupted");
    ASSERT_LACKS(log, "Server restarted");
    cr_assert_eq(model_request_count(), 2);
}

/* G1, G10 */
HOST_TEST(intent, a_stop_that_no_actor_had_carried_out_kills_the_command_after_the_crash)
{
    const char *session = scene_in_command();
    host_signal("shell", SIGSTOP);
    command_t *stop = TROUPE_START("stop", session);
    host_await(session, "stop", 1);

    host_crash_all();

    ASSERT_EXIT(stop, 0);
    EVENTUALLY(host_process_count("echo x") == 0);
    ASSERT_TEXT(scene_endings(session), "1 stopped user");
    cr_assert_eq(model_request_count(), 1);
}

/* G4, G6, G15 */
HOST_TEST(intent, a_stop_needs_no_executor_and_one_that_wakes_cannot_revive_the_turn)
{
    const char *session = scene_in_command();
    const char *executor = host_busy_executor();
    pid_t pid = host_signal(executor, SIGSTOP);

    TROUPE_OK("stop", session);

    cr_assert_eq(host_pid(executor), pid, "the stop waited for a new executor");
    cr_assert_eq(host_process_count("echo x"), 0);
    host_signal(executor, SIGCONT);
    TROUPE_OK("run", "-s", session, "go on");
    ASSERT_TEXT(scene_endings(session), "1 stopped user, 2 completed");
    ASSERT_TEXT(pluck(host_events(session), "tool.finished", "status"), "cancelled");
    cr_assert_eq(model_request_count(), 2);
}

/* G6 */
HOST_TEST(intent, a_stop_ends_the_turn_though_the_shell_is_hung_and_the_command_dies_later)
{
    const char *session = scene_in_command();
    host_signal("shell", SIGSTOP);

    TROUPE_OK("stop", session);

    ASSERT_TEXT(pluck(host_events(session), "tool.finished", "status"), "unknown");
    host_signal("shell", SIGCONT);
    EVENTUALLY(host_process_count("echo x") == 0);
    ASSERT_TEXT(scene_endings(session), "1 stopped user");
}

/* G6 */
HOST_TEST(intent, a_stop_that_is_held_up_does_not_hit_a_later_turn)
{
    const char *session = scene_in_command();
    host_signal("shell", SIGSTOP);
    command_t *stop = TROUPE_START("stop", session);
    host_await(session, "stop", 1);
    kill(stop->pid, SIGSTOP);
    MODEL_SCRIPT("['', " SLOW_TEXT "]");
    PROMPT("-s", session, "next");
    host_crash("shell");
    host_await(session, "text", 1);

    host_crash("registry");
    kill(stop->pid, SIGCONT);

    ASSERT_EXIT(stop, 0);
    scene_release();
    TROUPE_OK("wait", session);
    ASSERT_TEXT(scene_endings(session), "1 stopped user, 2 completed");
}

/* G3 */
HOST_TEST(intent, a_follower_that_was_away_learns_how_its_own_turn_ended)
{
    MODEL_SCRIPT("[[{'text':'Hel','hang':true}, 'second']]");
    command_t *run = TROUPE_START("run", "--name", "talk", "go");
    AWAIT_OUT(run, "Hel");
    kill(run->pid, SIGSTOP);

    TROUPE_OK("stop", "talk");
    host_crash_all();
    TROUPE_OK("run", "-s", "talk", "again");
    kill(run->pid, SIGCONT);

    ASSERT_LACKS(ASSERT_EXIT(run, 4)->out, "second");
}

/* G5 */
HOST_TEST(intent, a_turn_whose_folder_went_during_a_crash_fails_alone_and_with_the_cause)
{
    test_write("gone/file", "");
    TROUPE_OK("up");
    host_signal("coordinator", SIGSTOP);
    host_signal("files", SIGSTOP);
    const char *lost = PROMPT("--cwd", "gone", "go");
    const char *kept = PROMPT("go");

    host_crash_all();
    SH("rm -r gone");

    ASSERT_EXIT(TROUPE("wait", lost), 1);
    ASSERT_HAS(pluck(host_events(lost), "turn.ended", "message"), test_path("gone"));
    TROUPE_OK("wait", kept);
}
