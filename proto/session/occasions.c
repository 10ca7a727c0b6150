#include "proto/session/occasions.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"

occasion_t *session_occasion(const session_t *self, int64_t cause, hook_point_t point)
{
    LIST_EACH (open, &self->occasions)
        if (open->cause == cause && open->point == point)
            return open;
    return NULL;
}

notification_t *session_notification(const session_t *self, int64_t id)
{
    LIST_EACH (unsent, &self->notifications)
        if (unsent->id == id)
            return unsent;
    return NULL;
}

static bool comes_before_input(const occasion_t *self)
{
    return self->point == HOOK_SESSION_START || self->point == HOOK_PROMPT;
}

/* A call that may run beside another does not wait for that one's hooks. So a call that has been
 * let through is never held again, and no verdict on its way is refused. */
static bool follows(const call_t *call, const occasion_t *occasion)
{
    return occasion->point == HOOK_AFTER_CALL && !tool_runs_beside(call->name, occasion->tool);
}

bool occasion_waits_for_other(const session_t *session, const occasion_t *self, const call_t *call)
{
    /* Prompts are screened in order, since that is how a transcript pairs them with verdicts. */
    LIST_EACH (other, &session->occasions)
        if (call ? follows(call, other)
                 : other < self && comes_before_input(other) && comes_before_input(self))
            return true;
    return false;
}

bool session_turn_has_occasion(const session_t *self, int64_t turn)
{
    LIST_EACH (open, &self->occasions)
        if (open->turn == turn)
            return true;
    return false;
}

bool session_awaits_hooks(const session_t *self)
{
    LIST_EACH (open, &self->occasions)
        if (open->point != HOOK_NOTIFICATION)
            return true;
    return false;
}

bool session_call_awaits_hooks(const session_t *self, const call_t *call)
{
    LIST_EACH (open, &self->occasions)
        if (follows(call, open) ||
            (open->point == HOOK_BEFORE_CALL && text_equal(open->call, call->call)))
            return true;
    return false;
}

bool session_runs_hooks(const session_t *self)
{
    LIST_EACH (open, &self->occasions)
        if (open->ledger && open->point != HOOK_NOTIFICATION)
            return true;
    return false;
}

bool hook_has_effect(const hook_t *self)
{
    return enum_is_known(&kind_hook_point, self->point) &&
           (!self->lapsed || self->point == HOOK_BEFORE_CALL);
}

bool turn_has_hooks(const turn_t *self, hook_point_t point)
{
    return self->hook_points & INT64_C(1) << point;
}

event_t event_amended(event_t called, event_t amendment)
{
    if (amendment.type != EVENT_HOOK_ENDED)
        return amendment;
    if (called.type == EVENT_TOOL_CALLED)
        called.tool_called.input = amendment.hook_ended.input;
    return called;
}
