/* The sessions that host an agent: all the contact with its process, its streams and the clock.
 * Nothing is done to an agent but what a stored bookmark says, and all of that may be done twice.
 */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/runtime/actor.h"
#include "proto/base/map.h"

typedef struct {
    actor_t *actor;
    keepers_t *keepers;
    map_t *by_session;
} guests_t;

int guests_open(guests_t *self, actor_t *actor, err_t *err);

/* The agents go on. */
void guests_close(guests_t *self);

void guests_update(guests_t *self, const work_t *work);

/* Ends the processes that no session owns. Only once every session with work has been given. */
void guests_sweep(guests_t *self);
