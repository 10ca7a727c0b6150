/* A turn's preparation: its folder must still be there, and a session's first turn gets the
 * instructions that the repository has for agents. And at the other end of its life, the clearing
 * away of a deleted session's output. */
#pragma once

#include "actors/runtime/actor.h"

typedef struct preparer preparer_t;

NEVER_NULL preparer_t *preparer_new(actor_t *actor);
void preparer_destroy(preparer_t **self_p);

/* Prepares the session's current turn, or clears the session, if it waits for that. */
void preparer_consider(preparer_t *self, const work_t *work);
