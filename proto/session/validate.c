/* The fold's first half: when each type of event may come. A check gives the reason why the event
 * is invalid, or NULL. */
#include "proto/base/text.h"
#include "proto/session/connections.h"
#include "proto/session/forms/questions.h"
#include "proto/session/gate.h"
#include "proto/session/merging/merging.h"
#include "proto/session/occasions.h"
#include "proto/session/session.h"

static const char *if_idle(const session_t *self, const event_t *event)
{
    (void)event;
    return self->turns.count ? "a turn is open" : NULL;
}

static const char *if_not_deleted(const session_t *self, const event_t *event)
{
    (void)event;
    return self->deleted ? "the session has been deleted" : NULL;
}

static const char *if_output_spent(const session_t *self, const event_t *event)
{
    (void)event;
    return session_output_is_spent(self) ? NULL
                                         : "the session's output is not waiting to be cleared";
}

static const char *if_current(const session_t *self, const event_t *event)
{
    const turn_t *turn = session_current(self);
    return turn && turn->turn == event->turn ? NULL : "its turn is not the current one";
}

static const char *if_going_on(const session_t *self, const event_t *event)
{
    return session_is_ending(self) ? "its turn is ending" : if_current(self, event);
}

static const char *if_promptable(const session_t *self, const event_t *event)
{
    if (!event->prompt.steer)
        return event->turn == self->turn_count + 1 ? if_not_deleted(self, event)
                                                   : "it is not for the next turn";
    const turn_t *turn = session_current(self);
    return self->run.started && !turn->shell && !turn->compact ? if_going_on(self, event)
                                                               : "no turn can be steered";
}

static const char *if_paused(const session_t *self, const event_t *event)
{
    (void)event;
    return self->paused ? NULL : "the session is not paused";
}

static const char *if_leased(const session_t *self, const event_t *event)
{
    return session_has_executor(self) || session_hosted_turn_is_running(self)
               ? if_current(self, event)
               : "no executor holds the turn";
}

static const char *if_between_calls(const session_t *self, const event_t *event)
{
    return self->calls.count && !session_is_hosted(self) ? "calls still lack their results"
                                                         : if_leased(self, event);
}

static const char *if_stoppable(const session_t *self, const event_t *event)
{
    const char *task = event->stop.task;
    return !task || session_task(self, task) ? NULL : "the task is not running";
}

static const char *if_worktree_awaited(const session_t *self, const event_t *event)
{
    if (self->worktree.seed && !self->worktree.base && !self->deleted && !event->turn)
        return NULL; /* a fork's needs no turn */
    return session_awaits_worktree(self) ? if_going_on(self, event)
                                         : "no worktree waits to be made";
}

static const char *if_point_awaited(const session_t *self, const event_t *event)
{
    (void)event;
    return session_awaits_worktree(self) || self->recording.opened
               ? "no turn waits for a restore point"
               : NULL;
}

static const char *if_recording_awaited(const session_t *self, const event_t *event)
{
    return self->recording.opened && self->recording.turn == event->turn
               ? NULL
               : "that turn's changes are not waiting to be recorded";
}

static const char *if_at_rest(const session_t *self, const event_t *event)
{
    if (self->operation.key || self->resolving.key)
        return "a rewind or a merge is under way";
    if (self->checking.turn || self->script.id)
        return "a check or a set-up has not ended";
    return self->deleted ? if_not_deleted(self, event) : if_idle(self, event);
}

static const char *if_rewinding(const session_t *self, const event_t *event)
{
    bool ends = !self->operation.merge && text_equal(self->operation.key, event->rewind_ended.key);
    return ends || event->copied ? NULL : "that rewind is not under way";
}

static const char *if_clearable(const session_t *self, const event_t *event)
{
    (void)event;
    return session_is_clearable(self) ? NULL : "the session is not waiting to be cleared away";
}

static const char *if_leasable(const session_t *self, const event_t *event)
{
    if (!session_may_go_on(self))
        return "the turn cannot be claimed now";
    if (self->run.started != (event->type == EVENT_TURN_RESUMED))
        return "a turn starts once, and then resumes";
    return if_current(self, event);
}

static const char *if_ending(const session_t *self, const event_t *event)
{
    return event->turn_ending.status < TURN_COMPLETED ? "that is no way for a turn to end"
                                                      : if_going_on(self, event);
}

static const char *if_closable(const session_t *self, const event_t *event)
{
    if (self->run.closing || event->turn_closing.status < TURN_COMPLETED)
        return "it closes no open turn";
    return self->calls.count ? "calls still lack their results" : if_current(self, event);
}

static const char *if_endable(const session_t *self, const event_t *event)
{
    const turn_t *turn = session_turn(self, event->turn);
    if (!turn || event->turn_ended.status < TURN_COMPLETED)
        return "it ends no open turn";
    if (turn != session_current(self))
        return NULL;
    if (self->calls.count)
        return "calls still lack their results";
    return session_is_asking(self) ? "a request is open" : NULL;
}

static const char *if_continuing(const session_t *self, const event_t *event)
{
    int64_t have = event->type == EVENT_TEXT ? self->run.text_size : self->run.thought_size;
    return event->text.offset == have ? if_between_calls(self, event)
                                      : "it does not continue the reply";
}

static const char *if_new_call(const session_t *self, const event_t *event)
{
    if (!event->tool_called.call || session_call(self, event->tool_called.call))
        return "the call has no id of its own";
    return if_leased(self, event);
}

static const char *if_through_gate(const session_t *self, const event_t *event, const call_t *call)
{
    const char *wait = gate_wait(self, call);
    return wait ? wait : if_current(self, event);
}

static const char *if_of_asker(const session_t *self, const event_t *event, const char *call)
{
    return (event->turn || self->script.folder) && event->turn == session_request_turn(self, call)
               ? NULL
               : "its turn is not the current one";
}

static const char *if_askable(const session_t *self, const event_t *event)
{
    if (event->request_opened.agent)
        return session_request(self, event->request_opened.request) ? "it is open already" : NULL;
    if (event->request_opened.step) {
        const char *invalid = if_current(self, event);
        return invalid ? invalid : questions_check(self, event);
    }
    if (event->request_opened.host) {
        const char *invalid = if_of_asker(self, event, event->request_opened.call);
        return invalid ? invalid : connections_check(self, event);
    }
    const call_t *call = session_call(self, event->request_opened.call);
    /* Some hosted agents say that a call is in progress before they ask. */
    if (!call || (call->phase != CALL_NEW && !session_is_hosted(self)))
        return "the call is not waiting to be judged";
    return if_through_gate(self, event, call);
}

static const char *if_asking(const session_t *self, const event_t *event)
{
    const call_t *call = session_request(self, event->request_closed.request);
    if (!call)
        return "the request is not open";
    return call->agent ? NULL : if_of_asker(self, event, call->call);
}

static const char *if_startable(const session_t *self, const event_t *event)
{
    const call_t *call = session_call(self, event->tool_started.call);
    if (!call || call->phase == CALL_STARTED)
        return "the call is not waiting to start";
    return if_through_gate(self, event, call);
}

static const char *if_finishable(const session_t *self, const event_t *event)
{
    const call_t *call = session_call(self, event->tool_finished.call);
    return call && call->phase != CALL_ASKING ? if_current(self, event)
                                              : "the call is not waiting for its result";
}

static const char *if_new_task(const session_t *self, const event_t *event)
{
    const call_t *call = session_call(self, event->task_started.call);
    if (!call || call->phase != CALL_STARTED || session_background(self, call->call))
        return "its call is not running";
    return if_current(self, event);
}

static const char *if_task_runs(const session_t *self, const event_t *event)
{
    bool ends = event->task_ended.status != TASK_RUNNING;
    return ends && session_task(self, event->task_ended.task) ? NULL : "it ends no running task";
}

static const char *if_strays_run(const session_t *self, const event_t *event)
{
    const background_t *running = session_background(self, event->strays_ended.call);
    return running && !running->task ? NULL : "the call left nothing running";
}

static const char *if_new_subagent(const session_t *self, const event_t *event)
{
    const call_t *call = session_call(self, event->agent_started.call);
    if (!call || call->phase != CALL_STARTED || session_subagent(self, event->agent_started.agent))
        return "its call is not running";
    return if_going_on(self, event);
}

static const char *if_subagent_works(const session_t *self, const event_t *event)
{
    return session_subagent(self, event->agent_ended.agent) ? NULL : "it ends no subagent at work";
}

static const char *if_new_occasion(const session_t *self, const event_t *event)
{
    const occasion_t *occasion = &event->hook_due.occasion;
    if (occasion->turn != event->turn || session_occasion(self, occasion->cause, occasion->point))
        return "it is no new occasion of its turn";
    if (occasion->point == HOOK_NOTIFICATION)
        return if_not_deleted(self, event);
    const call_t *call = session_call(self, occasion->call);
    if (occasion->point == HOOK_BEFORE_CALL && (!call || call->phase != CALL_NEW))
        return "the call is not waiting to be judged";
    return if_going_on(self, event);
}

static const char *if_occasion_waits(const session_t *self, const event_t *event)
{
    const occasion_t *occasion =
        session_occasion(self, event->hook_started.cause, event->hook_started.point);
    return occasion && !occasion->ledger ? NULL : "those hooks are not waiting to start";
}

static const char *if_occasion_is_open(const session_t *self, const event_t *event)
{
    return event->copied || session_occasion(self, event->hook_ended.cause, event->hook_ended.point)
               ? NULL
               : "that occasion is not open";
}

static const char *if_new_script(const session_t *self, const event_t *event)
{
    const script_t *script = &event->script_due.script;
    if (self->script.id || !script->id || !script->kind || !script->command)
        return "it is no new script";
    bool is_awaited = script->folder                 ? self->operation.merge
                      : script->kind == SCRIPT_SETUP ? session_step_is_due(self, PREP_SETUP)
                                                     : self->checking.turn && !self->run.started;
    return is_awaited ? NULL : "nothing waits for that script";
}

static const char *if_script_waits(const session_t *self, const event_t *event)
{
    const script_t *script = &self->script;
    return text_equal(script->id, event->script_started.script) && !script->ledger &&
                   !script->stopping
               ? NULL
               : "that script is not waiting to start";
}

static const char *if_script_is_open(const session_t *self, const event_t *event)
{
    const char *id = event->type == EVENT_SCRIPT_ENDED ? event->script_ended.script
                                                       : event->script_expired.script;
    if (!id || !text_equal(self->script.id, id))
        return "that script is not open";
    return event->type == EVENT_SCRIPT_ENDED && !self->turns.count && session_is_asking(self)
               ? "a request is open"
               : NULL;
}

static const char *if_checking(const session_t *self, const event_t *event)
{
    return self->checking.turn && self->checking.turn == event->turn && !self->script.id
               ? NULL
               : "that round is not waiting for its verdict";
}

/* A script or a Notification hook may have something to say when its turn is over. */
static const char *if_noticeable(const session_t *self, const event_t *event)
{
    bool is_of_script = self->script.id && self->script.turn == event->turn;
    return event->copied || is_of_script || session_turn_has_occasion(self, event->turn)
               ? NULL
               : if_current(self, event);
}

static const char *if_unsent(const session_t *self, const event_t *event)
{
    return session_notification(self, event->notification_ended.id) ? NULL : "it has ended already";
}

/* An event with no row may come at any time. */
static const char *(*const checks[EVENT_COUNT])(const session_t *self, const event_t *event) = {
    [EVENT_SESSION_COPIED] = if_idle,
    [EVENT_SESSION_DELETED] = if_not_deleted,
    [EVENT_FILES_CLEARED] = if_output_spent,
    [EVENT_SERVERS_GIVEN] = if_idle,
    [EVENT_SESSION_PAUSED] = if_not_deleted,
    [EVENT_SESSION_UNPAUSED] = if_paused,
    [EVENT_PROMPT] = if_promptable,
    [EVENT_STOP] = if_stoppable,
    [EVENT_WORKTREE_MADE] = if_worktree_awaited,
    [EVENT_TURN_SAVED] = if_point_awaited,
    [EVENT_TURN_RECORDED] = if_recording_awaited,
    [EVENT_REWIND_STARTED] = if_at_rest,
    [EVENT_REWIND_ENDED] = if_rewinding,
    [EVENT_MERGE_STARTED] = if_at_rest,
    [EVENT_MERGE_STAGED] = merge_validate,
    [EVENT_MERGE_CONFLICTED] = merge_validate,
    [EVENT_MERGE_RESUMED] = merge_validate,
    [EVENT_MERGE_ENDED] = merge_validate,
    [EVENT_WORKSPACE_CLEARED] = if_clearable,
    [EVENT_TURN_STARTED] = if_leasable,
    [EVENT_TURN_RESUMED] = if_leasable,
    [EVENT_TURN_RELEASED] = if_leased,
    [EVENT_TURN_INTERRUPTED] = if_leased,
    [EVENT_TURN_ENDING] = if_ending,
    [EVENT_TURN_CLOSING] = if_closable,
    [EVENT_TURN_ENDED] = if_endable,
    [EVENT_TURN_STEERED] = if_between_calls,
    [EVENT_TURN_FELL_BACK] = if_between_calls,
    [EVENT_BUDGET_CHECKED] = if_between_calls,
    [EVENT_CONTEXT] = if_between_calls,
    [EVENT_NOTE] = if_between_calls,
    [EVENT_NOTE_HELD] = if_between_calls,
    [EVENT_SITUATION] = if_between_calls,
    [EVENT_OVERFLOWED] = if_between_calls,
    [EVENT_IMAGES_DROPPED] = if_between_calls,
    [EVENT_MESSAGE_DISCARDED] = if_between_calls,
    [EVENT_SUMMARY_DRAFTED] = if_between_calls,
    [EVENT_COMPACTED] = if_between_calls,
    [EVENT_TEXT] = if_continuing,
    [EVENT_THOUGHT] = if_continuing,
    [EVENT_MESSAGE_ENDED] = if_between_calls,
    [EVENT_TOOL_CALLED] = if_new_call,
    [EVENT_REQUEST_OPENED] = if_askable,
    [EVENT_REQUEST_CLOSED] = if_asking,
    [EVENT_TOOL_STARTED] = if_startable,
    [EVENT_TOOL_FINISHED] = if_finishable,
    [EVENT_STRAYS_ENDED] = if_strays_run,
    [EVENT_TASK_STARTED] = if_new_task,
    [EVENT_TASK_ENDED] = if_task_runs,
    [EVENT_AGENT_STARTED] = if_new_subagent,
    [EVENT_AGENT_ENDED] = if_subagent_works,
    [EVENT_TURN_HELD] = if_between_calls,
    [EVENT_HOOK_DUE] = if_new_occasion,
    [EVENT_HOOK_STARTED] = if_occasion_waits,
    [EVENT_HOOK_ENDED] = if_occasion_is_open,
    [EVENT_SCRIPT_DUE] = if_new_script,
    [EVENT_SCRIPT_STARTED] = if_script_waits,
    [EVENT_SCRIPT_EXPIRED] = if_script_is_open,
    [EVENT_SCRIPT_ENDED] = if_script_is_open,
    [EVENT_CHECK_ENDED] = if_checking,
    [EVENT_NOTIFICATION_DUE] = if_not_deleted,
    [EVENT_NOTIFICATION_ENDED] = if_unsent,
    [EVENT_NOTICE] = if_noticeable,
};

const char *session_validate(const session_t *self, const event_t *event)
{
    if ((self->id == NULL) != (event->type == EVENT_SESSION_CREATED))
        return "a session is created once, before all else";
    if (event_is(event, NEVER_STORED))
        return "it is no event of the log";
    prep_step_t step = event_ends_step(event);
    const turn_t *turn = session_current(self);
    if (step < PREP_COUNT && !(turn && turn->pending[step]))
        return "no turn waits for that step of its preparation";
    if (step < PREP_COUNT && step != PREP_SETUP && turn->pending[PREP_SETUP])
        return "the worktree has not been set up";
    const char *invalid = NULL;
    if (step == PREP_POINT && session_is_ahead_of_point(self))
        invalid = if_current(self, event);
    else if (step < PREP_COUNT)
        invalid = if_going_on(self, event);
    return !invalid && checks[event->type] ? checks[event->type](self, event) : invalid;
}
