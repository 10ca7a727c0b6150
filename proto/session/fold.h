/* The fold's effects, in a table for each subject. An event goes through the tables in the order
 * of this file, with that of fold.c after the jobs'. One with no row changes only the revision and
 * the times. */
#pragma once

#include "proto/wire/types.h"

typedef void effect_fn(session_t *self, const event_t *event, arena_t *arena);

extern effect_fn *const fold_merge_effects[EVENT_COUNT];
extern effect_fn *const fold_job_effects[EVENT_COUNT];
extern effect_fn *const fold_turn_effects[EVENT_COUNT];
extern effect_fn *const fold_call_effects[EVENT_COUNT];
extern effect_fn *const fold_hook_effects[EVENT_COUNT];

/* Moves to the next position, so that what the executor sent for the last one is refused. */
void fold_advance(session_t *self);

/* A steer now waits for the turn's next step, and so keeps the turn going. */
void fold_steer(session_t *self);
