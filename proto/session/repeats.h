/* The part of the fold that tells a loop. A round is the calls of one reply with their results, in
 * any order. A loop is one round, or a short cycle of them, that comes again and again with nothing
 * between. Rounds are compared by digests, which leave out ids and pids. */
#pragma once

#include "proto/wire/types.h"

enum { CYCLE_LENGTH_MAX = 6 };

typedef struct {
    int64_t length; /* in rounds */
    int64_t times;
} cycle_t;

/* The cycle that the latest round has completed most often. `times` is 1 if none has come again. */
cycle_t repeats_cycle(const repeats_t *self);

/* Fills in what is kept of a new call until its result comes. */
void repeats_on_called(const session_t *session, call_t *call, const event_t *called);

/* Counts the result of a call that is still among the session's open ones. */
void repeats_on_finished(session_t *session, const call_t *call, const event_t *finished,
                         arena_t *arena);

void repeats_on_task_started(repeats_t *self, const char *task);

/* Starts the count again. */
void repeats_reset(repeats_t *self);
