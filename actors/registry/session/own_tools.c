#include "actors/registry/session/own_tools.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/session/cascade.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/rule.h"
#include "proto/session/tools.h"

static void run_plan(txn_t *self, const char *call, json_object *input)
{
    (void)input;
    txn_add(self, (event_t){EVENT_TOOL_STARTED, .turn = session_current(&self->session)->turn,
                            .tool_started = {call, NAME_REGISTRY}});
    txn_finish_call(self, call, RESULT_OK, "The user can see the plan.");
}

static void open_own_request(txn_t *self, request_opened_event_t opened)
{
    const char *invalid = txn_open_request(
        self, (event_t){EVENT_REQUEST_OPENED, .turn = session_current(&self->session)->turn,
                        .request_opened = opened});
    assert(!invalid);
}

static void run_ask(txn_t *self, const char *call, json_object *input)
{
    if (session_current(&self->session)->unattended) {
        txn_finish_call(self, call, RESULT_DENIED,
                        "Nobody is there to answer. Decide for yourself, and say what you chose.");
        return;
    }
    const char *question = json_str(input, "question");
    request_opened_event_t opened = {
        .kind = REQUEST_QUESTION, .call = call, .summary = question, .detail = question};
    json_object *options = json_get(input, "options");
    for (size_t i = 0; i < json_count(options); i++)
        *LIST_PUSH(self->registry->scratch, &opened.options) =
            json_object_get_string(json_at(options, i));
    open_own_request(self, opened);
}

static const char *check_subagent_limits(const txn_t *txn)
{
    arena_t *scratch = txn->registry->scratch;
    if (txn->session.subagents.count >= AGENT_COUNT_MAX)
        return arena_printf(scratch,
                            "No subagent was started: %d are at work, which is the limit. "
                            "Wait for them, or do this yourself.",
                            AGENT_COUNT_MAX);
    int depth = 0;
    for (session_t above = txn->session; above.parent; depth++)
        catalog_session(txn->registry, above.parent, &above);
    if (depth >= AGENT_DEPTH_MAX)
        return arena_printf(scratch,
                            "No subagent was started: they are nested %d deep here, which "
                            "is the limit. Do this yourself.",
                            AGENT_DEPTH_MAX);
    return NULL;
}

static void run_agent(txn_t *txn, const char *call, json_object *input)
{
    const char *problem = check_subagent_limits(txn);
    if (problem) {
        txn_finish_call(txn, call, RESULT_ERROR, problem);
        return;
    }
    arena_t *scratch = txn->registry->scratch;
    int64_t turn = session_current(&txn->session)->turn;
    agent_started_event_t started = {hash_random_id(scratch, SESSION_ID_SIZE), call,
                                     json_flag(input, "background")};
    txn_add(txn,
            (event_t){EVENT_TOOL_STARTED, .turn = turn, .tool_started = {call, NAME_REGISTRY}});
    txn_add(txn, (event_t){EVENT_AGENT_STARTED, .turn = turn, .agent_started = started});
    if (started.background)
        txn_finish_call(
            txn, call, RESULT_OK,
            arena_printf(scratch,
                         "Started subagent %s. You get its reply as a message when it ends.",
                         started.agent));
    else
        txn_release(txn, REASON_AGENT);
}

static const struct {
    const char *name;
    void (*run)(txn_t *self, const char *call, json_object *input);
} own_tools[] = {{"plan", run_plan}, {"ask", run_ask}, {"agent", run_agent}};

static const char *rule_for(const str_list_t *rules, const char *tool, const char *subject)
{
    LIST_EACH (rule, rules)
        if (rule_matches(*rule, tool, subject))
            return *rule;
    return NULL;
}

/* They are free in every mode, so only a rule can stop one. True if it is denied, or is now asked.
 */
static bool is_barred(txn_t *self, call_t call, json_object *input, settings_t settings)
{
    arena_t *scratch = self->registry->scratch;
    const turn_t *turn = session_current(&self->session);
    const char *subject = tool_first_param(call.name, input);
    subject = subject ? subject : "";
    const char *denying = rule_for(&self->session.deny, call.name, subject);
    if (!denying)
        denying = rule_for(&settings.rules.deny, call.name, subject);
    bool asks = call.phase == CALL_NEW && !text_equal(call.name, "ask") &&
                rule_for(&settings.rules.ask, call.name, subject);

    static str_t options[] = {ANSWER_ALLOW, ANSWER_ALWAYS, ANSWER_DENY};
    if (denying)
        txn_finish_call(
            self, call.call, RESULT_DENIED,
            arena_printf(
                scratch,
                "Nothing was done: this is denied by the user's rule %s. Go on without it.",
                denying));
    else if (asks && turn->unattended)
        txn_finish_call(self, call.call, RESULT_DENIED, OUTCOME_UNATTENDED);
    else if (asks)
        open_own_request(self, (request_opened_event_t){
                                   .kind = REQUEST_PERMISSION,
                                   .call = call.call,
                                   .summary = arena_printf(scratch, "%s: %s", call.name, subject),
                                   .options = {.items = options, .count = ARRAY_COUNT(options)},
                               });
    return denying || asks;
}

bool own_tools_run_next(txn_t *self)
{
    const session_t *session = &self->session;
    const call_t *next = NULL;
    LIST_EACH (open, &session->calls)
        if (!next && (open->phase == CALL_NEW || open->phase == CALL_ALLOWED))
            next = open;
    if (!next || session->paused || session_is_ending(session) || session_is_hosted(session) ||
        !session_call_is_due(session, next))
        return false;
    call_t call = *next;
    for (size_t i = 0; i < ARRAY_COUNT(own_tools); i++) {
        if (!text_equal(own_tools[i].name, call.name))
            continue;
        event_t called = txn_event(self, call.seq);
        if (called.type == EVENT_DAMAGED) {
            txn_finish_call(self, call.call, RESULT_ERROR, called.damaged.text);
            return true;
        }
        settings_t settings;
        if (!catalog_settings(self->registry, session_current(session)->settings, &settings)) {
            txn_end_turn(self, TURN_FAILED, REASON_ERROR, SETTINGS_DAMAGED);
            return true;
        }
        json_object *input = json_parse_object(self->registry->scratch, called.tool_called.input);
        if (!is_barred(self, call, input, settings))
            own_tools[i].run(self, call.call, input);
        return true;
    }
    return false;
}
