/* Requests for hosts, the answers that make rules, and the sandbox's setting. */
#include "tests/unit/registry/driver.h"

#include "proto/session/connections.h"
#include "proto/session/gate.h"
#include "proto/session/session.h"

TestSuite(requests, .fini = solo_stop, .timeout = 60);

static void report(event_t event)
{
    event.turn = event.turn ? event.turn : 1;
    hear("shell", (msg_t){MSG_REPORT, .report = {id, .events = LIST_ONE(&event)}});
}

static verdict_t asking_for(const char *rule)
{
    verdict_t verdict = {DECISION_ASK, .summary = rule};
    *LIST_PUSH(test_arena(), &verdict.rules) = rule;
    return verdict;
}

static admission_t admit(const char *name)
{
    session_t session = state();
    verdict_t verdict = asking_for(FORMAT("fetch(%s)", name));
    return connection_admit(test_arena(), &session, "c1", ARENA_CONCAT(test_arena(), name, ":443"),
                            &verdict);
}

static size_t open_count(void)
{
    session_t session = state();
    return session_requests(&session, test_arena()).count;
}

/* Gives the id of the request. */
static const char *ask_for(const char *name)
{
    admission_t admission = admit(name);
    cr_assert_eq(admission.kind, ADMISSION_ASK);
    report(admission.request);
    call_list_t connections = state().connections;
    return connections.items[connections.count - 1].request;
}

/* Gives why the answer was refused, or NULL. */
static const char *answer(const char *request, const char *choice, const char *text, str_t rule)
{
    while (solo_sent(MSG_REFUSED).type)
        continue;
    str_list_t rules = {&rule, .count = rule != NULL};
    hear("editor", (msg_t){MSG_ANSWER, .answer = {id, request, choice, text, .rules = rules}});
    return solo_sent(MSG_REFUSED).refused.reason;
}

static void start_command(void)
{
    lease_turn();
    call("bash", "{\"command\":\"work\"}");
    report((event_t){EVENT_TOOL_STARTED, .tool_started = {"c1", "ledger", CONFINED_TO_WORKSPACE}});
}

static void finish_command(void)
{
    report((event_t){EVENT_TOOL_FINISHED, .tool_finished = {"c1", RESULT_OK, .output = ""}});
}

static void start_task(void)
{
    queue_turn((rules_t){0});
    start_command();
    report((event_t){EVENT_TASK_STARTED,
                     .task_started = {.task = "t1", .call = "c1", .command = "work"}});
    finish_command();
}

static session_t fork_session(void)
{
    hear("editor", (msg_t){MSG_FORK, .fork = {.key = "fork", .session = id}});
    id = solo_sent(MSG_COPIED).copied.session;
    cr_assert(id);
    return state();
}

Test(requests, a_host_is_asked_about_once_and_its_answer_lasts_as_long_as_the_command)
{
    queue_turn((rules_t){0});
    start_command();
    event_t repeat = admit("a.example").request;
    const char *first = ask_for("a.example");
    const char *second = ask_for("b.example");
    ask_for("c.example");
    report(repeat);
    cr_assert_eq(open_count(), 3);
    cr_assert_eq(admit("a.example").kind, ADMISSION_WAIT);
    cr_assert(state().calls.items->phase == CALL_STARTED && !state().run.instance);

    cr_assert_null(answer(first, ANSWER_ALLOW, NULL, NULL));
    cr_assert_null(answer(second, ANSWER_DENY, "use the mirror", NULL));
    report(repeat);
    cr_assert_eq(admit("a.example").kind, ADMISSION_ALLOW);
    ASSERT_HAS(admit("b.example").refusal, "use the mirror");
    ASSERT_HAS(answer(second, ANSWER_ALWAYS, NULL, NULL), "answered with deny already");

    finish_command();
    cr_assert(!open_count() && !state().connections.count && state().turns.count);
}

Test(requests, only_so_many_hosts_are_asked_about_at_once_and_a_bare_denial_stops_the_turn)
{
    queue_turn((rules_t){0});
    start_command();
    const char *last = NULL;
    for (int i = 0; i < HOST_REQUEST_COUNT_MAX; i++)
        last = ask_for(FORMAT("host%d.example", i));
    cr_assert_eq(admit("more.example").kind, ADMISSION_WAIT);

    cr_assert_null(answer(last, ANSWER_DENY, NULL, NULL));
    cr_assert_eq(open_count(), 0);
    cr_assert_eq(state().run.ending.status, TURN_STOPPED);
    cr_assert_eq(admit("more.example").kind, ADMISSION_REFUSE);
}

Test(requests, of_a_task_cut_no_reply_and_keep_the_turn_open_and_survive_a_fork)
{
    start_task();
    int64_t epoch = state().epoch;
    const char *request = ask_for("a.example");
    cr_assert_eq(state().epoch, epoch);
    complete_turn();
    cr_assert(state().turns.count && open_count());

    cr_assert_null(answer(request, ANSWER_ALLOW, NULL, NULL));
    cr_assert_eq(state().last.status, TURN_COMPLETED);
    cr_assert_eq(admit("a.example").kind, ADMISSION_ALLOW);
    ASSERT_HAS(admit("b.example").refusal, "no turn is open");

    cr_assert_eq(fork_session().connections.count, 0);
    cr_assert_eq(events_of("request.closed").count, 1);
}

Test(requests, of_a_task_wait_out_a_pause_and_go_with_the_task)
{
    start_task();
    hear("editor", (msg_t){MSG_PAUSE, .pause = {.session = id}});
    cr_assert_eq(admit("a.example").kind, ADMISSION_WAIT);
    hear("editor", (msg_t){MSG_UNPAUSE, .unpause = {.session = id}});
    const char *request = ask_for("a.example");
    complete_turn();

    hear("editor", (msg_t){MSG_KILL_TASK, .kill_task = {id, "t1"}});
    cr_assert(!state().turns.count && !open_count());
    ASSERT_HAS(answer(request, ANSWER_ALLOW, NULL, NULL), "withdrawn");
}

Test(requests, an_answer_may_bring_its_own_rule_which_ends_the_other_requests_that_it_covers)
{
    queue_turn((rules_t){0});
    start_command();
    const char *request = ask_for("a.example");
    event_t repeat = admit("b.example").request;
    ask_for("b.example");
    ask_for("c.test");
    ASSERT_HAS(answer(request, ANSWER_ALLOW, NULL, "fetch(*.example)"), "only the answers");
    cr_assert(answer(request, ANSWER_SESSION, NULL, "fetch(*.example"));
    ASSERT_HAS(answer(request, ANSWER_ALWAYS, NULL, "bash(python3)"), "any script");
    cr_assert_eq(open_count(), 3);

    for (int i = 0; i < 2; i++)
        cr_assert_null(answer(request, ANSWER_SESSION, NULL, "fetch(*.example)"));
    ASSERT_HAS(answer(request, ANSWER_SESSION, NULL, "fetch(*)"), "has no effect");
    report(repeat);
    cr_assert_eq(open_count(), 1);
    session_t session = state();
    ASSERT_TEXT(str_list_join(&session.granted_here, " ", test_arena()), "fetch(*.example)");
    cr_assert_eq(catalog_granted(registry, "/").count, 0);

    /* The shell may find that the rule does not cover it after all, as for a private address. */
    ask_for("b.example");
    cr_assert_eq(open_count(), 2);
}

Test(requests, a_new_rule_ends_the_request_for_its_host_however_it_is_spelt)
{
    queue_turn((rules_t){0});
    start_command();
    ask_for("other.example");
    str_t rules[] = {"WebFetch(domain:a.example)", "fetch(A.Example.)", "fetch(*.example:80)"};
    for (size_t i = 0; i < ARRAY_COUNT(rules); i++) {
        ask_for("a.example");
        hear("editor", (msg_t){MSG_UPDATE, .update = {id, {.allow = LIST_ONE(&rules[i])}}});
        cr_assert_eq(open_count(), strstr(rules[i], ":80") ? 2 : 1, "%s", rules[i]);
    }
}

Test(requests, the_answer_session_to_a_subagent_holds_for_its_whole_family_but_no_fork)
{
    queue_turn((rules_t){0});
    const char *top = id;
    hear("editor", (msg_t){MSG_UPDATE, .update = {id, {.sandbox = TOGGLE_OFF}}});
    lease_turn();
    call("agent", "{\"prompt\":\"one\",\"background\":true}");
    call("agent", "{\"prompt\":\"other\",\"background\":true}");
    complete_turn();
    subagent_list_t agents = state().subagents;
    LIST_EACH (agent, &agents) {
        id = agent->agent;
        ASSERT_TEXT(state().ancestor, top);
        cr_assert_eq(state().sandbox_chosen, TOGGLE_OFF);
        lease_turn();
        call("bash", "{\"command\":\"make\"}");
        verdict_t verdict = asking_for("bash(make *)");
        report(gate_request(test_arena(), "c1", &verdict));
    }

    id = top;
    cr_assert_eq(open_count(), 2);
    cr_assert_null(answer(state().subagent_calls.items->request, ANSWER_SESSION, NULL, NULL));
    cr_assert(!open_count() && state().granted_here.count == 1);
    id = agents.items[1].agent;
    cr_assert(state().calls.items->phase == CALL_NEW && state().granted_here.count == 1);

    id = top;
    session_t fork = fork_session();
    cr_assert(!fork.granted_here.count && fork.sandbox_chosen == TOGGLE_OFF);
}

static confinement_t start_unconfined(void)
{
    report((event_t){EVENT_TOOL_STARTED, .tool_started = {.call = "c1", .ledger = "ledger"}});
    return state().calls.items->sandbox;
}

Test(requests, a_verdict_from_before_a_change_to_auto_starts_no_command_outside_the_sandbox)
{
    queue_turn((rules_t){0});
    cr_assert_eq(state().sandbox_set, TOGGLE_ON);
    lease_turn();
    call("bash", "{\"command\":\"work\"}");
    hear("editor", (msg_t){MSG_UPDATE, .update = {id, {.mode = MODE_AUTO}}});
    cr_assert_eq(start_unconfined(), CONFINED_TO_WORKSPACE);
}

Test(requests, a_refusal_that_a_later_verdict_has_overtaken_does_not_end_the_started_call)
{
    queue_turn((rules_t){0});
    lease_turn();
    call("bash", "{\"command\":\"work\"}");
    start_unconfined();
    event_t refusal = {EVENT_TOOL_FINISHED, .turn = 1,
                       .tool_finished = {"c1", RESULT_DENIED, .output = "no"}};
    report_msg_t late = {id, .events = LIST_ONE(&refusal), .unstarted = "c1"};
    hear(NAME_SHELL, (msg_t){MSG_REPORT, .report = late});
    cr_assert_eq(state().calls.count, 1);
}

Test(requests, a_verdict_from_before_a_change_to_plan_starts_a_command_with_nothing_writable)
{
    queue_turn((rules_t){0});
    lease_turn();
    call("bash", "{\"command\":\"work\"}");
    hear("editor", (msg_t){MSG_UPDATE, .update = {id, {.mode = MODE_PLAN}}});
    cr_assert_eq(start_unconfined(), CONFINED_READ_ONLY);
}

Test(requests, in_plan_a_command_that_a_rule_allows_can_start_where_bubblewrap_does_not_work)
{
    queue_turn((rules_t){0});
    lease_turn();
    hear("editor", (msg_t){MSG_UPDATE, .update = {id, {.mode = MODE_PLAN}}});
    call("bash", "{\"command\":\"work\"}");
    cr_assert_eq(start_unconfined(), confinement_none);
}
