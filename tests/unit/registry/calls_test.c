/* What the registry does with a model's calls, and with damage to the rows behind them. */
#include "tests/unit/registry/driver.h"

TestSuite(calls, .fini = solo_stop, .timeout = 60);

static void damage(const char *key)
{
    store_put(registry->store, key, &kind_flag, &(bool){true});
}

static void damage_settings(void)
{
    damage(store_key(test_arena(), PREFIX_LOG, state().settings));
}

static void assert_failed_unrun(void)
{
    cr_assert_eq(state().last.status, TURN_FAILED);
    ASSERT_HAS(state().last.message, "settings are damaged");
    cr_assert(!state().calls.count && !state().subagents.count);
}

Test(calls, damaged_settings_fail_the_turn_and_leave_no_call_waiting)
{
    queue_turn((rules_t){0});
    lease_turn();
    damage_settings();
    call("bash", "{\"command\":\"true\"}");
    assert_failed_unrun();
}

Test(calls, damaged_settings_are_not_taken_for_no_rules)
{
    str_t rule = "agent";
    queue_turn((rules_t){.ask = LIST_ONE(&rule)});
    lease_turn();
    call("agent", "{\"prompt\":\"look\"}");
    damage_settings();
    hear("editor",
         (msg_t){MSG_ANSWER, .answer = {id, state().calls.items->request, .answer = ANSWER_ALLOW}});
    assert_failed_unrun();
}

Test(calls, the_loss_of_the_always_rules_is_told_once)
{
    queue_turn((rules_t){0});
    damage(catalog_hashed(registry, "granted", "/"));
    lease_turn();
    event_list_t notices = events_of("notice");
    cr_assert_eq(notices.count, 1);
    ASSERT_HAS(notices.items->notice.text, "`always` rules were damaged");
    cr_assert_not(catalog_granted_is_damaged(registry, "/"));
}

Test(calls, an_actor_can_append_only_the_events_whose_rows_name_it)
{
    queue_turn((rules_t){0});
    lease_turn();
    event_t granted = {.type = EVENT_RULES_GRANTED};
    hear("executor-1",
         (msg_t){MSG_STEP, .step = {id, state().epoch, state().position, LIST_ONE(&granted)}});
    ASSERT_HAS(solo_sent(MSG_REFUSED).refused.reason, "an executor cannot log that");
    hear("files", (msg_t){MSG_REPORT, .report = {id, .events = LIST_ONE(&granted)}});
    ASSERT_HAS(solo_sent(MSG_REFUSED).refused.reason, "a capability cannot log that");
}

Test(calls, of_the_registrys_own_tools_wait_at_the_gate_for_an_answer_and_through_a_pause)
{
    str_t rule = "agent";
    queue_turn((rules_t){.ask = LIST_ONE(&rule)});
    lease_turn();
    call("agent", "{\"prompt\":\"look\"}");
    request_opened_event_t opened = events_of("request.opened").items->request_opened;
    ASSERT_TEXT(str_list_join(&opened.options, " ", test_arena()), "allow deny");

    hear("editor", (msg_t){MSG_PAUSE, .pause = {.session = id}});
    hear("editor", (msg_t){MSG_ANSWER, .answer = {id, opened.request, .answer = ANSWER_ALLOW}});
    cr_assert_eq(state().subagents.count, 0);
    hear("editor", (msg_t){MSG_UNPAUSE, .unpause = {.session = id}});
    cr_assert_eq(state().subagents.count, 1);
}

Test(calls, cannot_be_started_by_their_owner_while_they_wait_at_the_gate)
{
    queue_turn((rules_t){0});
    lease_turn();
    call("bash", "{\"command\":\"true\"}");
    hear("editor", (msg_t){MSG_PAUSE, .pause = {.session = id}});
    event_t started = {EVENT_TOOL_STARTED, .turn = 1, .tool_started = {"c1", .ledger = "ledger"}};
    hear("shell", (msg_t){MSG_REPORT, .report = {id, .events = LIST_ONE(&started)}});
    ASSERT_HAS(solo_sent(MSG_REFUSED).refused.reason, "paused");
    cr_assert_eq(state().calls.items->phase, CALL_NEW);
}

Test(calls, a_damaged_row_of_a_turn_is_listed_from_the_log_or_else_reported)
{
    queue_turn((rules_t){0});
    hear("editor", (msg_t){MSG_STOP, .stop = {id, .first = 1, .last = 1}});
    damage(catalog_numbered(registry, "turn", id, 1));

    hear("editor", (msg_t){MSG_LIST_TURNS, .list_turns.session = id});
    turn_row_list_t turns = solo_sent(MSG_TURNS).turns.turns;
    cr_assert_eq(turns.count, 1);
    cr_assert_eq(turns.items->status, TURN_STOPPED);
    ASSERT_TEXT(turns.items->prompt, "go");

    damage(store_key(test_arena(), PREFIX_LOG, state().revision));
    hear("editor", (msg_t){MSG_LIST_TURNS, .list_turns.session = id});
    cr_assert_eq(solo_sent(MSG_REFUSED).refused.code, REFUSAL_DAMAGED);
    cr_assert_eq(solo_sent(MSG_TURNS).type, MSG_UNKNOWN);
}

Test(calls, a_damaged_row_of_a_task_is_listed_from_the_log_or_else_reported)
{
    queue_turn((rules_t){0});
    lease_turn();
    call("bash", "{\"command\":\"serve\",\"background\":true}");
    event_t events[] = {
        {EVENT_TOOL_STARTED, .turn = 1, .tool_started = {"c1", .ledger = "ledger"}},
        {EVENT_TASK_STARTED, .turn = 1,
         .task_started = {.task = "t1", .call = "c1", .command = "serve"}},
    };
    hear("shell", (msg_t){MSG_REPORT, .report = {id, .events = {.items = events,
                                                                .count = ARRAY_COUNT(events)}}});
    damage(catalog_numbered(registry, "task", id, 1));

    str_t all_or_one[] = {NULL, "t1"};
    for (size_t i = 0; i < ARRAY_COUNT(all_or_one); i++) {
        hear("editor", (msg_t){MSG_LIST_TASKS, .list_tasks = {id, .task = all_or_one[i]}});
        task_row_list_t tasks = solo_sent(MSG_TASKS).tasks.tasks;
        cr_assert_eq(tasks.count, 1);
        ASSERT_TEXT(tasks.items->command, "serve");
    }
    damage(store_key(test_arena(), PREFIX_LOG, state().revision));
    for (size_t i = 0; i < ARRAY_COUNT(all_or_one); i++) {
        hear("editor", (msg_t){MSG_LIST_TASKS, .list_tasks = {id, .task = all_or_one[i]}});
        cr_assert_eq(solo_sent(MSG_REFUSED).refused.code, REFUSAL_DAMAGED);
    }
}
