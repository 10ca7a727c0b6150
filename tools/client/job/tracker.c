#include "tools/client/job/tracker.h"

#include "proto/session/jobs/job.h"

#include <stdlib.h>

static int64_t round_turn(const job_tracker_t *self)
{
    return self->round ? self->round : self->job;
}

static bool is_own(const job_tracker_t *self, const event_t *event)
{
    if (event->type == EVENT_DAMAGED)
        return true;
    if (event->type == EVENT_CHECK_ENDED)
        return event->check_ended.job == self->job;
    /* What has no turn came with the prompt, or is about the check. */
    if (!event->turn)
        return !self->round || self->is_checking;
    if (event->turn == round_turn(self) || event->turn == self->running)
        return true;
    /* Other people's prompts wait for the check, so a turn that starts before it was woken. */
    if (event->type == EVENT_TURN_STARTED)
        return self->is_checking;
    if (event->type != EVENT_PROMPT || !self->has_check)
        return false;
    return event->prompt.check.job == self->job ||
           (event_is_wake_up(event) && (self->running || self->is_checking));
}

static void end_with(job_tracker_t *self, outcome_t outcome)
{
    self->end = record_clone(&kind_outcome, &outcome);
    self->is_checking = false;
}

static void on_prompt(job_tracker_t *self, const event_t *event)
{
    const prompt_event_t *prompt = &event->prompt;
    if (self->round && prompt->check.job != self->job)
        return;
    self->round = event->turn;
    self->has_check = prompt->check.command != NULL;
}

static void on_turn_ended(job_tracker_t *self, const event_t *event)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    self->running = 0;
    self->is_checking = true;
    if (!self->has_check || ended->status != TURN_COMPLETED)
        end_with(self, (outcome_t){event->turn, ended->status, ended->reason, ended->message});
}

bool job_tracker_add(job_tracker_t *self, const event_t *event)
{
    if (self->end || !is_own(self, event))
        return false;
    switch (event->type) {
    case EVENT_PROMPT:
        on_prompt(self, event);
        break;
    case EVENT_TURN_STARTED:
        self->running = event->turn;
        break;
    case EVENT_TURN_ENDED:
        on_turn_ended(self, event);
        break;
    case EVENT_CHECK_ENDED:
        self->is_checking = false;
        if (event->check_ended.end != ROUND_AGAIN)
            end_with(self, round_outcome(event->check_ended.end, round_turn(self)));
        break;
    default:
        break;
    }
    return true;
}

void job_tracker_free(job_tracker_t *self)
{
    free(self->end);
    self->end = NULL;
}

int64_t job_turn_at_work(const session_t *state)
{
    const turn_t *current = session_current(state);
    if (state->checking.turn && !state->run.started)
        return state->checking.turn;
    return current ? current->turn : 0;
}

bool job_is_waiting(const session_t *state, int64_t job)
{
    if (state->checking.check.job == job)
        return session_is_waiting(state);
    LIST_EACH (open, &state->turns)
        if ((open->turn == job || open->check.job == job) &&
            session_turn_is_waiting(state, open->turn))
            return true;
    return false;
}
