#include "proto/session/jobs/job.h"

#include "proto/base/text.h"

#include <inttypes.h>

bool session_job_is_open(const session_t *self, int64_t job)
{
    LIST_EACH (turn, &self->turns)
        if (turn->turn == job || turn->check.job == job)
            return true;
    return self->checking.check.job == job || self->script.turn == job;
}

outcome_t round_outcome(round_end_t end, int64_t turn)
{
    switch (end) {
    case ROUND_PASSED:
        return (outcome_t){turn, .status = TURN_COMPLETED};
    case ROUND_STOPPED:
        return (outcome_t){turn, TURN_STOPPED, .reason = REASON_USER};
    case ROUND_BUDGET:
        return (outcome_t){turn, TURN_STOPPED, REASON_BUDGET,
                           "the session's time ran out before its check had ended; go on with a "
                           "higher --max-time"};
    case ROUND_UNCHANGED:
        return (outcome_t){turn, TURN_FAILED, REASON_CHECK,
                           "the check still fails, and two rounds in a row changed no file"};
    default:
        return (outcome_t){turn, TURN_FAILED, REASON_CHECK,
                           "the check still fails after the last round that --max-rounds allows"};
    }
}

outcome_t session_job_outcome(const session_t *self)
{
    const checked_t *checked = &self->checked;
    bool is_overtaken = self->last.turn > checked->turn && self->last.status != TURN_COMPLETED;
    return !checked->end || checked->end == ROUND_AGAIN || is_overtaken
               ? self->last
               : round_outcome(checked->end, checked->turn);
}

static bool covers(const stop_event_t *stop, int64_t first, int64_t last)
{
    return first && !stop->task && stop->first <= last && stop->last >= first;
}

bool stop_covers_turn(const stop_event_t *stop, const turn_t *turn)
{
    return covers(stop, turn->turn, turn->turn) || covers(stop, turn->check.job, turn->check.job);
}

bool stop_covers_check(const stop_event_t *stop, const session_t *session)
{
    const checking_t *checking = &session->checking;
    return covers(stop, checking->turn, checking->latest) ||
           covers(stop, checking->check.job, checking->check.job);
}

bool stop_covers_script(const stop_event_t *stop, const session_t *session)
{
    const script_t *script = &session->script;
    if (script->folder)
        return covers(stop, session->operation.last, session->operation.last);
    return script->kind == SCRIPT_CHECK ? stop_covers_check(stop, session)
                                        : covers(stop, script->turn, script->turn);
}

maybe_t session_check_at(const session_t *self)
{
    const turn_t *next = session_current(self);
    if (!self->checking.turn || self->script.id || self->paused || (next && next->woken) ||
        session_awaits_recording(self))
        return (maybe_t){0};
    bool awaits_others = session_task_count(self) || self->subagents.count;
    return (maybe_t){true, awaits_others ? self->checking.due : 0};
}

maybe_t session_script_deadline(const session_t *self)
{
    if (!session_script_is_timed(self) || self->script.stopping || !self->budget.time_ms.known)
        return (maybe_t){0};
    return (maybe_t){true, self->updated + self->budget.time_ms.value - self->active_ms};
}

bool session_round_has_changed(const session_t *self)
{
    return !self->checking.from || !text_equal(self->checking.from, self->recording.left);
}

bool script_has_succeeded(const script_t *script, const script_ended_event_t *ended)
{
    return !script->stopping && ended->exit.known && ended->exit.value == 0;
}

const char *script_failure(arena_t *arena, const script_ended_event_t *ended)
{
    return ended->exit.known
               ? arena_printf(arena, "failed with exit status %" PRId64, ended->exit.value)
               : "did not finish";
}
