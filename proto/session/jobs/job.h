/* A job is a prompt with all that follows from it: its turn, its check, the turns that its tasks
 * wake before that check, and the further rounds. It is known by the number of its first turn.
 *
 * Whoever waits for work or reports on it asks here. session_is_busy says whether any is left. */
#pragma once

#include "proto/session/session.h"

enum {
    ROUND_COUNT_DEFAULT = 10,
    CHECK_SIZE_MAX = 16 * KIB,
    COMMAND_START_SIZE = 300,  /* of a command, where a message names it */
    CHECK_WAIT_MS = 60 * 1000, /* for tasks and subagents, after the last turn */
};

/* The job that began with this turn is not over. */
bool session_job_is_open(const session_t *self, int64_t job);

/* How the latest job has ended, in a session that is not busy. */
outcome_t session_job_outcome(const session_t *self);

/* How a job has ended, given the `end` of its last `check.ended` and that event's turn. It has
 * completed, been stopped by the user or the budget, or failed with REASON_CHECK. A job whose last
 * turn does not complete has no such event, and ends as that turn did. */
outcome_t round_outcome(round_end_t end, int64_t turn);

/* Whether this stop is for the job of an open turn, for the round that awaits its check, or for the
 * session's script. */
bool stop_covers_turn(const stop_event_t *stop, const turn_t *turn);
bool stop_covers_check(const stop_event_t *stop, const session_t *session);
bool stop_covers_script(const stop_event_t *stop, const session_t *session);

/* The time from which the round's check may run; unknown if it waits for more than time. */
maybe_t session_check_at(const session_t *self);

/* The time at which the running script will have used up the session's --max-time, if it has one
 * and the host works all the while. */
maybe_t session_script_deadline(const session_t *self);

/* Whether the round that is being checked has changed any file, as far as can be told. */
bool session_round_has_changed(const session_t *self);

/* Whether it has exited with 0. One that is being killed may do so too, which does not count. */
bool script_has_succeeded(const script_t *script, const script_ended_event_t *ended);

/* How a script has failed, to follow "the check": "failed with exit status 3". */
NEVER_NULL const char *script_failure(arena_t *arena, const script_ended_event_t *ended);
