/* Which executor process has each session's transcript in memory. The log names the executor that
 * last ran a session, but not whether that one has been restarted since, and so has lost it.
 *
 * The store is a cache of 4,096 slots, chosen by a hash of the session's id. Changes are written
 * together a second later, so no offer waits for its own row. A row that is lost or overwritten
 * costs at most one reading of the session's log. */
#pragma once

#include "actors/runtime/actor.h"

typedef struct locations locations_t;

/* Borrows the actor, whose store holds the rows. */
NEVER_NULL locations_t *locations_new(actor_t *actor);

/* Drops the changes that have not been written. */
void locations_destroy(locations_t **self_p);

/* The instance of this executor that has the session's transcript; NULL if that is not known. */
const char *locations_find(locations_t *self, const char *session, const char *executor);

void locations_note(locations_t *self, const char *session, const char *executor,
                    const char *instance);

/* Writes the changes now. */
void locations_flush(locations_t *self);
