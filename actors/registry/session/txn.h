/* A transaction on one session: events that are folded as they are added, and logged all or none.
 * Dropping it unsaved discards the events, but not the rows that txn_queue and txn_sync_granted
 * write, so a handler calls those only when it can no longer refuse. */
#pragma once

#include "actors/registry/db/context.h"
#include "proto/session/session.h"

/* An event of a turn that has hooks, with the turn and, for a result, the call as they were. */
typedef struct {
    int64_t seq;
    turn_t turn;
    call_t call;
} moment_t;

typedef struct {
    registry_t *registry;
    session_t session; /* with the events so far */
    event_list_t events;
    session_t earlier; /* before them; read only its scalars, since the lists are shared */
    unsigned roles;    /* a bit for each whose work has changed */
    bool copying;      /* its events are marked as copies, and those that have a time keep it */
    LIST_OF(moment_t) moments;
    size_t examined_count; /* of those, for occasions */
} txn_t;

/* Begins with the session's buffered pieces, if any. If the session cannot be changed, refuses the
 * request and gives false. */
bool txn_open(txn_t *self, registry_t *registry, const envelope_t *in, const char *id);

/* Begins from a session that has been read; for a new one, from a zeroed state. */
void txn_begin(txn_t *self, registry_t *registry, const session_t *session);

/* Adds an event, giving it its seq, time and session. Gives the validation error, or NULL. */
const char *txn_try(txn_t *self, event_t event);

/* Adds an event of the registry's own, and asserts that it is valid. */
void txn_add(txn_t *self, event_t event);

/* The seq that the next event will get. */
int64_t txn_next_seq(const txn_t *self);

/* The time for which the session has worked, with that of its script up to now. */
int64_t txn_active_ms(const txn_t *self);

/* An event of this session, saved or not. */
event_t txn_event(const txn_t *self, int64_t seq);

/* A call's `tool.called`, with the input that holds. */
event_t txn_called(const txn_t *self, const call_t *call);
