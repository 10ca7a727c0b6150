/* Picks one job's events out of its session's log, and finds its end. It does no I/O. It goes by
 * the events, since the state at the log's head may be that of a later job. */
#pragma once

#include "proto/wire/types.h"

/* Start from a zeroed one, with `job` set. */
typedef struct {
    int64_t job; /* the prompt's turn */

    int64_t round;   /* the turn of the latest round; 0 until the prompt has been seen */
    int64_t running; /* that turn, or one that was woken before its check; or 0 */
    bool has_check;
    bool is_checking; /* the round's turn has completed, and its check has not ended */
    outcome_t *end;   /* NULL until the job is over */
} job_tracker_t;

/* Takes the next event, from the `after` of the prompt's `accepted`. True if it is the job's. */
bool job_tracker_add(job_tracker_t *self, const event_t *event);

void job_tracker_free(job_tracker_t *self);

/* The turn to stop in order to end what the session is doing now, a check too; or 0. */
int64_t job_turn_at_work(const session_t *state);

/* Whether the job that began with this turn waits for the answer to a request. */
bool job_is_waiting(const session_t *state, int64_t job);
