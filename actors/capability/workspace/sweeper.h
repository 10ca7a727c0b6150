/* Removes expired trash, when the actor starts and every hour from then on. */
#pragma once

#include "actors/runtime/actor.h"

typedef struct sweeper sweeper_t;

NEVER_NULL sweeper_t *sweeper_new(actor_t *actor);
void sweeper_destroy(sweeper_t **self_p);
