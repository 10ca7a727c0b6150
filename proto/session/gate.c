#include "proto/session/gate.h"

#include "proto/base/text.h"
#include "proto/session/occasions.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <assert.h>

enum { HOOK_REASON_SIZE_MAX = 200 };

static const char *for_turn(const session_t *session, const call_t *call)
{
    (void)call;
    if (session_is_ending(session))
        return "its turn is ending";
    /* A hosted agent cannot be paused in mid-turn, and what it does must still be logged. */
    return session->paused && !session_hosted_turn_is_running(session) ? "the session is paused"
                                                                       : NULL;
}

static const char *for_earlier_calls(const session_t *session, const call_t *call)
{
    return session_call_is_due(session, call) ? NULL : "an earlier call has not finished";
}

static const char *for_point(const session_t *session, const call_t *call)
{
    return session_lacks_point(session) && tool_may_write(call->name)
               ? "the restore point has not been taken"
               : NULL;
}

static const char *for_hooks(const session_t *session, const call_t *call)
{
    return session_call_awaits_hooks(session, call) ? "hooks have not ended" : NULL;
}

static const char *for_answer(const session_t *session, const call_t *call)
{
    (void)session;
    if (!enum_is_known(&kind_call_phase, call->phase))
        return "the call is at a step of a later release";
    return call->phase == CALL_ASKING ? "the call's request is unanswered" : NULL;
}

/* Each step says what the call waits for, or gives NULL to pass it on. */
static const char *(*const steps[])(const session_t *session, const call_t *call) = {
    for_turn, for_earlier_calls, for_point, for_hooks, for_answer,
};

const char *gate_wait(const session_t *session, const call_t *call)
{
    const char *cause = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(steps) && !cause; i++)
        cause = steps[i](session, call);
    return cause;
}

gate_state_t gate_state(const session_t *session, const call_t *call)
{
    const turn_t *turn = session_current(session);
    /* A hosted agent may ask several times for one call, and each request is a new question. */
    bool allowed = call->phase == CALL_ALLOWED && !session_is_hosted(session);
    return (gate_state_t){allowed || turn->shell, turn->unattended};
}

/* A hook stands in for the person whom the mode would ask, and for nothing else. */
static bool hook_may_allow(const verdict_t *verdict, session_mode_t mode)
{
    return verdict->decision == DECISION_ASK && (mode == MODE_ASK || mode == MODE_EDIT) &&
           !verdict->reason && !verdict->in_doubt && !verdict->unsandboxed;
}

void gate_heed_hooks(arena_t *arena, const hook_verdict_t *hooks, session_mode_t mode,
                     const char *tool, json_object *input, verdict_t *verdict)
{
    if (hooks->decision == HOOK_ALLOW && hook_may_allow(verdict, mode))
        verdict->decision = DECISION_ALLOW;
    if (hooks->decision != HOOK_ASK || verdict->decision > DECISION_ASK ||
        tool_named(tool)->needs_a_person)
        return;
    const char *why =
        text_is_blank(hooks->reason)
            ? "a hook asks"
            : ARENA_CONCAT(arena,
                           "a hook asks: ", text_line(arena, hooks->reason, HOOK_REASON_SIZE_MAX));
    if (verdict->decision == DECISION_ALLOW) {
        verdict->summary = arena_printf(arena, "%s: %s", tool, tool_subject(arena, tool, input));
        verdict->detail = verdict->detail ? verdict->detail : json_text(arena, input);
    }
    verdict->decision = DECISION_ASK;
    verdict->summary = arena_printf(arena, "%s (%s)", verdict->summary, why);
    verdict->reason = why;
    verdict->rules = verdict->session_rules = (str_list_t){0}; /* none would keep it from asking */
}

static event_t refusal(const char *call, result_t status, const char *output)
{
    return (event_t){EVENT_TOOL_FINISHED,
                     .tool_finished = {.call = call, .status = status, .output = output}};
}

event_t gate_request(arena_t *arena, const char *call, const verdict_t *verdict)
{
    assert(verdict->summary);
    request_opened_event_t opened = {
        .kind = REQUEST_PERMISSION,
        .call = call,
        .summary = verdict->summary,
        .detail = verdict->detail,
        .rule = verdict->rules.count ? verdict->rules.items[0] : NULL,
        .rules = verdict->rules,
        .session_rules = verdict->session_rules,
    };
    *LIST_PUSH(arena, &opened.options) = ANSWER_ALLOW;
    if (verdict->rules.count || verdict->session_rules.count)
        *LIST_PUSH(arena, &opened.options) = ANSWER_SESSION;
    if (verdict->rules.count || verdict->agent_remembers)
        *LIST_PUSH(arena, &opened.options) = ANSWER_ALWAYS;
    *LIST_PUSH(arena, &opened.options) = ANSWER_DENY;
    return (event_t){EVENT_REQUEST_OPENED, .request_opened = opened};
}

event_t gate_decide(arena_t *arena, gate_state_t state, const char *call, const char *ledger,
                    const verdict_t *verdict)
{
    if (verdict->decision == DECISION_DENY)
        return refusal(call, RESULT_DENIED, verdict->reason);
    if (verdict->decision == DECISION_FAIL)
        return refusal(call, RESULT_ERROR, verdict->reason);
    if (verdict->decision == DECISION_ALLOW || state.approved)
        return (event_t){EVENT_TOOL_STARTED, .tool_started = {call, ledger, verdict->confinement}};
    if (state.unattended)
        return refusal(call, RESULT_DENIED,
                       verdict->reason ? arena_printf(arena, OUTCOME_UNATTENDED " Note that %s.",
                                                      verdict->reason)
                                       : OUTCOME_UNATTENDED);
    return gate_request(arena, call, verdict);
}
