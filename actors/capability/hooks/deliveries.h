/* Sends the notifications that the log has as due. Each try runs under a keeper, whose claim stays
 * until the next try has begun or the log has `notification.ended`. So a successor adopts a try
 * that is under way, and repeats only one that has failed or that a restart of the machine has
 * lost. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/runtime/actor.h"

typedef struct deliveries deliveries_t;

NEVER_NULL deliveries_t *deliveries_new(actor_t *actor, keepers_t *keepers);
void deliveries_destroy(deliveries_t **self_p);

/* Takes up a session's new notifications, and forgets those that it no longer has. */
void deliveries_update(deliveries_t *self, const work_t *work);

/* Inspects a claim, and removes it if its notification is over. False if the id is not that of a
 * notification's claim. */
bool deliveries_review(deliveries_t *self, const char *id);

/* Why the latest try failed, if that was within a day; or NULL. */
const char *deliveries_trouble(deliveries_t *self);
