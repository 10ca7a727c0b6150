#include "actors/registry/session/own_tools.h"

#include "actors/registry/db/catalog.h"
#include "actors/registry/session/cascade.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/gate.h"
#include "proto/session/kinds/agent_kind.h"
#include "proto/session/tools.h"

/* Adds an event of the current turn. */
static void add(txn_t *self, event_t event)
{
    event.turn = session_current(&self->session)->turn;
    const char *invalid =
        event.type == EVENT_REQUEST_OPENED ? txn_open_request(self, event) : txn_try(self, event);
    assert(!invalid);
}

static void run_plan(txn_t *self, event_t start, json_object *input)
{
    (void)input;
    add(self, start);
    txn_finish_call(self, start.tool_started.call, RESULT_OK, "The user can see the plan.");
}

/* A question is never logged as started: its answer is its result. */
static void run_ask(txn_t *self, event_t start, json_object *input)
{
    const char *call = start.tool_started.call;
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
    add(self, (event_t){EVENT_REQUEST_OPENED, .request_opened = opened});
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

static void judge_type(arena_t *arena, const settings_t *settings, const rules_t *rules,
                       const char *type, verdict_t *verdict)
{
    const agent_kind_t *kind = agent_kind_named(settings, type);
    if (kind)
        agent_kind_judge(arena, rules, kind, verdict);
    else if (verdict->decision != DECISION_DENY)
        *verdict = (verdict_t){DECISION_FAIL, .reason = agent_kind_unknown(arena, settings, type)};
}

static void run_agent(txn_t *txn, event_t start, json_object *input)
{
    const char *call = start.tool_started.call;
    const char *problem = check_subagent_limits(txn);
    if (problem) {
        txn_finish_call(txn, call, RESULT_ERROR, problem);
        return;
    }
    arena_t *scratch = txn->registry->scratch;
    agent_started_event_t started = {hash_random_id(scratch, SESSION_ID_SIZE), call,
                                     json_flag(input, "background")};
    add(txn, start);
    add(txn, (event_t){EVENT_AGENT_STARTED, .agent_started = started});
    if (started.background)
        txn_finish_call(
            txn, call, RESULT_OK,
            arena_printf(scratch,
                         "Started subagent %s. You get its reply as a message when it ends.",
                         started.agent));
    else
        txn_release(txn, REASON_AGENT);
}

/* `start` is the call's `tool.started`, for the tool to add once it knows that it can run. */
typedef void run_fn(txn_t *self, event_t start, json_object *input);

static const struct {
    const char *name;
    run_fn *run;
} own_tools[] = {{"plan", run_plan}, {"ask", run_ask}, {"agent", run_agent}};

static void judge_and_run(txn_t *self, const call_t *call, run_fn *run)
{
    arena_t *scratch = self->registry->scratch;
    const session_t *session = &self->session;
    event_t called = txn_called(self, call);
    if (called.type == EVENT_DAMAGED) {
        txn_finish_call(self, call->call, RESULT_ERROR, called.damaged.text);
        return;
    }
    settings_t settings;
    if (!catalog_settings(self->registry, session_current(session)->settings, &settings)) {
        txn_end_turn(self, TURN_FAILED, REASON_ERROR, SETTINGS_DAMAGED);
        return;
    }
    json_object *input = json_parse_object(scratch, called.tool_called.input);
    const char *subject = tool_first_param(call->name, input);
    rules_t rules = ruling_gather(scratch, session, &settings);
    if (tool_named(call->name)->needs_a_person)
        rules.ask.count = 0; /* nobody is asked whether they may be asked */
    verdict_t verdict = ruling_judge_free(scratch, &rules, call->name, subject ? subject : "");
    if (run == run_agent)
        judge_type(scratch, &settings, &rules, json_str(input, "type"), &verdict);
    gate_heed_hooks(scratch, &call->hooks, session->mode, call->name, input, &verdict);
    event_t next =
        gate_decide(scratch, gate_state(session, call), call->call, NAME_REGISTRY, &verdict);
    if (next.type == EVENT_TOOL_STARTED)
        run(self, next, input);
    else
        add(self, next);
}

bool own_tools_run_next(txn_t *self)
{
    const session_t *session = &self->session;
    const call_t *next = NULL;
    LIST_EACH (open, &session->calls)
        if (!next && (open->phase == CALL_NEW || open->phase == CALL_ALLOWED))
            next = open;
    if (!next || session_is_hosted(session) || gate_wait(session, next))
        return false;
    for (size_t i = 0; i < ARRAY_COUNT(own_tools); i++) {
        if (text_equal(own_tools[i].name, next->name)) {
            judge_and_run(self, next, own_tools[i].run);
            return true;
        }
    }
    return false;
}
