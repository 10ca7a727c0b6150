/* Which executor process has each session's transcript in memory. The log names the executor that
 * last ran a session, but not whether that one has been restarted since, and so has lost it.
 *
 * The store is a cache of 4,096 slots, chosen by a hash of the session's id. Changes are written
 * together a second later, so no offer waits for its own row. A row that is lost or overwritten
 * costs at most one reading of the session's log. */
#pragma once

#include "actors/runtime/actor.h"
#include "proto/base/map.h"

typedef struct {
    actor_t *actor;
    map_t *unwritten; /* rows by key */
    alarm_t flush;
} affinity_t;

/* Records that this executor process has been sent for the session's transcript. */
void affinity_set(affinity_t *self, const char *session, const char *executor,
                  const char *instance);

/* The instance of `executor` that has the transcript, in the actor's scratch; NULL if not known. */
const char *affinity_get(affinity_t *self, const char *session, const char *executor);

/* Puts the unwritten rows in the store. Its argument is an affinity_t. */
void affinity_flush(void *context);

void affinity_close(affinity_t *self);
