#include "tools/acp/extras/subagents.h"

#include "proto/base/text.h"
#include "proto/session/session.h"

void subagents_announce(const open_session_t *parent, const char *agent, const open_call_t *call)
{
    editor_update(parent->editor, parent->id, "subagent_update",
                  ",'sessionId':%s,'title':%S,'capabilities':{'cancel':{}}", agent,
                  call ? call->subject : NULL);
    if (call)
        editor_update(parent->editor, parent->id, "tool_call_update",
                      ",'toolCallId':%s,'content':[{'type':'session','sessionId':%s}]", call->id,
                      agent);
}

static const char *stop_reason(const outcome_t *last)
{
    if (last->status == TURN_COMPLETED)
        return "end_turn";
    if (last->reason == REASON_BUDGET)
        return "max_turn_requests";
    if (last->reason == REASON_REFUSAL)
        return "refusal";
    return last->status == TURN_STOPPED ? "cancelled" : "error";
}

void subagents_tell_state(open_session_t *child)
{
    const session_t *state = child->state;
    const char *work = !state->turns.count        ? "idle"
                       : session_is_asking(state) ? "requires_action"
                                                  : "running";
    if (!text_equal(work, child->work))
        editor_update(child->editor, child->parent, "subagent_update",
                      ",'sessionId':%s,'state':{'state':%s,'stopReason':%S}", child->id, work,
                      state->turns.count ? NULL : stop_reason(&state->last));
    child->work = work;
}
