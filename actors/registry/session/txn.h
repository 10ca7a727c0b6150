/* Events for one session, folded as they are added and written all or none. Dropping a change
 * without saving it is how a handler changes its mind. */
#pragma once

#include "actors/registry/db/context.h"
#include "proto/session/session.h"

typedef struct {
    registry_t *registry;
    session_t session; /* with the events so far */
    event_list_t events;
    session_t earlier; /* its numbers alone: the lists are shared, and change */
    unsigned roles;    /* a bit for each whose work has changed */
    bool copying;      /* its events are marked as copies, and those that have a time keep it */
} txn_t;

/* Starts with the session's draft, if it has one. If the session cannot be changed it refuses the
 * request, and gives false. */
bool txn_open(txn_t *self, registry_t *registry, const envelope_t *in, const char *id);

/* From a session that has been read; for a new one, from a zeroed state. */
void txn_begin(txn_t *self, registry_t *registry, const session_t *session);

/* Adds an event, giving it its seq, time and session; or gives the fold's objection. */
const char *txn_try(txn_t *self, event_t event);

/* The same for an event of the registry's own, to which an objection is a bug. */
void txn_add(txn_t *self, event_t event);

/* The seq that the next event will get. */
int64_t txn_next_seq(const txn_t *self);

/* An event of this session, saved or not. */
event_t txn_event(const txn_t *self, int64_t seq);
