/* Which ends of turns, and which requests, the user is to hear of. */
#include "actors/registry/registry.h"
#include "proto/session/jobs/job.h"
#include "tests/unit/registry/driver.h"

TestSuite(notifications, .fini = solo_stop, .timeout = 60);

static void prompt(const char *key)
{
    hear("editor", (msg_t){MSG_PROMPT, .prompt = {key, .session = id, .setup.cwd = "/",
                                                  .settings.notifies = true, .text = "go\033[2J"}});
    id = solo_sent(MSG_ACCEPTED).accepted.session;
}

static void start(void)
{
    registry = solo_start(&registry_behaviour)->state;
    prompt("first");
    lease_turn();
}

static void report(event_t event)
{
    event.turn = state().turns.count ? state().turns.items->turn : 0;
    hear("shell", (msg_t){MSG_REPORT, .report = {id, .events = LIST_ONE(&event)}});
}

static void start_task(void)
{
    call("bash", "{\"command\":\"work\",\"background\":true}");
    const char *open = state().calls.items->call;
    report((event_t){EVENT_TOOL_STARTED, .tool_started = {open, .ledger = "ledger"}});
    report((event_t){EVENT_TASK_STARTED,
                     .task_started = {.task = "t1", .call = open, .command = "work"}});
    report((event_t){EVENT_TOOL_FINISHED,
                     .tool_finished = {.call = open, .status = RESULT_OK, .output = ""}});
}

static void end_task(void)
{
    report((event_t){EVENT_TASK_ENDED, .task_ended = {.task = "t1", .status = TASK_LOST}});
}

Test(notifications, each_queued_job_has_its_own_and_one_that_the_user_stops_has_none)
{
    start();
    prompt("second");
    prompt("third");
    step((event_t){EVENT_TURN_ENDED,
                   .turn_ended = {TURN_FAILED, REASON_ERROR, .message = "no credit"}});
    lease_turn();
    complete_turn();
    hear("editor", (msg_t){MSG_STOP, .stop = {id, .first = 3, .last = 3}});

    notification_list_t due = state().notifications;
    cr_assert_eq(due.count, 2);
    ASSERT_HAS(due.items[0].text, "(go\\x1b[2J) in / has failed: no credit\nTo go on: troupe log ");
    ASSERT_HAS(due.items[1].title, "is done");
}

Test(notifications, a_job_whose_task_wakes_it_is_announced_after_that_turn)
{
    start();
    start_task();
    complete_turn();
    cr_assert_eq(state().notifications.items->wait_ms, CHECK_WAIT_MS);

    end_task();
    cr_assert_eq(state().notifications.count, 0);
    lease_turn();
    complete_turn();
    cr_assert_eq(state().notifications.count, 1);
    cr_assert_eq(state().notifications.items->wait_ms, 0);
}

Test(notifications, a_job_that_an_earlier_stop_keeps_from_waking_does_not_wait_for_its_subagent)
{
    start();
    prompt("second");
    hear("editor", (msg_t){MSG_STOP, .stop = {id, .first = 1, .last = 1}});
    lease_turn();
    hear("editor", (msg_t){MSG_UPDATE, .update = {id, {.mode = MODE_AUTO}}});
    call("agent", "{\"prompt\":\"help\",\"background\":true}");
    complete_turn();

    cr_assert_eq(state().subagents.count, 1);
    cr_assert_eq(state().notifications.count, 1);
    ASSERT_HAS(state().notifications.items->text, "is done: what it started in the background");
}

/* Queues the turn that is to settle a merge's conflict. The session's first job has had its
 * notification. */
static void start_settling(void)
{
    registry = solo_start(&registry_behaviour)->state;
    hear("editor", (msg_t){MSG_PROMPT,
                           .prompt = {"first", .setup = {.cwd = "/", .root = "/", .worktree = true},
                                      .settings.notifies = true, .text = "go"}});
    id = solo_sent(MSG_ACCEPTED).accepted.session;
    lease_turn();
    report((event_t){EVENT_WORKTREE_MADE, .worktree_made = {"base"}});
    report((event_t){.type = EVENT_TURN_SAVED});
    complete_turn();
    hear("editor", (msg_t){MSG_MERGE, .merge = {.key = "merge",
                                                .session = id,
                                                .terms.resolve = true,
                                                .settings.notifies = true}});
    report((event_t){EVENT_MERGE_CONFLICTED, .merge_conflicted = {"merge", .into = "main"}});
    cr_assert(state().resolving.key);
    cr_assert_eq(state().notifications.count, 1);
}

static void begin_turn(void)
{
    lease_turn();
    report((event_t){.type = EVENT_TURN_SAVED});
}

static void assert_second_is_last(const char *title)
{
    cr_assert_eq(state().turns.count, 0);
    cr_assert_eq(state().notifications.count, 2);
    ASSERT_HAS(state().notifications.items[1].title, title);
}

Test(notifications, a_wake_up_that_fails_with_a_merge_s_turn_has_none_of_its_own)
{
    start_settling();
    begin_turn();
    start_task();
    end_task();
    step((event_t){EVENT_TURN_ENDED, .turn_ended = {TURN_FAILED, REASON_LOOP, .message = "loop"}});
    assert_second_is_last("was not merged");
}

Test(notifications, a_wake_up_that_a_merge_waits_for_has_none_of_its_own)
{
    start_settling();
    begin_turn();
    start_task();
    end_task();
    complete_turn();
    begin_turn();
    complete_turn();
    report((event_t){EVENT_MERGE_ENDED, .merge_ended = {"merge", .into = "main"}});
    assert_second_is_last("is merged into main");
}

Test(notifications, a_job_that_runs_while_a_merge_waits_is_announced_after_its_wake_up)
{
    start_settling();
    begin_turn();
    prompt("second");
    complete_turn();
    report((event_t){EVENT_MERGE_CONFLICTED, .merge_conflicted = {"merge", .into = "main"}});
    begin_turn();
    start_task();
    end_task();
    complete_turn();
    begin_turn(); /* the second conflict's */
    complete_turn();
    cr_assert_eq(state().notifications.count, 1);
    begin_turn();
    complete_turn();
    assert_second_is_last("is done");
}

Test(notifications, a_request_s_outlasts_a_follower_and_goes_with_its_answer)
{
    start();
    call("ask", "{\"question\":\"Which?\"}");
    notification_t due = *state().notifications.items;
    hear("editor", (msg_t){MSG_FOLLOW, .follow = {id, .attentive = true, .seen = due.id}});
    cr_assert_eq(state().notifications.count, 1);

    hear("editor", (msg_t){MSG_ANSWER, .answer = {id, due.request, .answer = "this"}});
    cr_assert_eq(state().notifications.count, 0);
}

Test(notifications, the_oldest_is_given_up_when_too_many_wait)
{
    start();
    for (int i = 0; i < 17; i++) {
        complete_turn();
        prompt(FORMAT("key %d", i));
        lease_turn();
    }
    cr_assert_eq(state().notifications.count, 16);
    cr_assert_eq(events_of("notification.ended").items->notification_ended.id,
                 events_of("notification.due").items->seq);
}
