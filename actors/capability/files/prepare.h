/* Prepares a turn: checks that its folder still exists, and for a session's first turn reads the
 * instructions. It also deletes the saved output of a deleted session. */
#pragma once

#include "actors/runtime/actor.h"

typedef struct preparer preparer_t;

NEVER_NULL preparer_t *preparer_new(actor_t *actor);
void preparer_destroy(preparer_t **self_p);

/* Prepares the session's current turn, or clears the session, if it waits for that. */
void preparer_consider(preparer_t *self, const work_t *work);
