/* The one loop. An actor is a behaviour_t; the runtime hands it all that is waiting inside one
 * transaction, commits if anything was written, and only then sends. This part does no I/O but
 * for the store, so that the simulation runs it as it is; actor_main adds the real world. */
#pragma once

#include "actors/runtime/rewriter.h"
#include "proto/bus/bus.h"
#include "store/db/store.h"
#include "store/process/process.h"

typedef struct actor actor_t;

typedef struct {
    const char *role;
    int64_t format; /* of its store */
    /* The store is the only copy of its data. Other actors' stores are set aside when damaged. */
    bool irreplaceable;

    /* Returns the state that every other function gets, or NULL. */
    void *(*start)(actor_t *actor, err_t *err);
    void (*destroy)(void *state);

    /* A request with no handler is refused, and any other message is ignored. */
    receive_fn *handlers[MSG_COUNT];

    /* Optional, after each batch: with NULL once its writes are on disk, which is the time for
     * effects that depend on them. Otherwise all that the batch wrote and sent is gone, and its
     * requests have been refused as `unsaved`. If it writes, it is called again. */
    void (*settle)(void *state, const err_t *failure);

    /* Optional, after each batch once `leaving` is set: true if the process may exit now. */
    bool (*can_leave)(void *state);
} behaviour_t;

struct actor {
    peer_t *peer;
    arena_t *scratch; /* the peer's: cleared before each batch */
    poller_t *poller;
    store_t *store;
    const home_t *home; /* NULL in a standalone executor */
    process_t *process; /* NULL in the simulation */
    bool host_start;    /* it was started with the host, and replaces nobody */
    bool leaving;       /* it has been asked to restart or stop */

    /* Sends the peer's whole outbox. If NULL, as in the simulation, the owner takes the outbox. */
    void (*send)(void *link);
    void *link;

    /* Optional: called first when a commit finds the store damaged. */
    void (*on_damage)(actor_t *self, const err_t *failure);

    const behaviour_t *behaviour;
    void *state;
    LIST_OF(header_t) asked; /* the requests of this batch */
    rewriter_t rewriter;
};

/* Starts the behaviour on an actor whose peer, poller, store and home are set. */
int actor_start(actor_t *self, const behaviour_t *behaviour, err_t *err);
void actor_stop(actor_t *self);

/* Ends a batch: commits, settles, and only then sends. */
void actor_commit(actor_t *self);

bool actor_is_done(const actor_t *self);

/* The two parts of actor_main, for an actor whose store and process are set. The first starts it on
 * the real bus. The second runs one batch, and fails once a later instance has its name or its home
 * is gone. */
int actor_start_on(actor_t *self, bus_t *bus, const behaviour_t *behaviour, err_t *err);
int actor_serve_batch(actor_t *self, err_t *err);

/* All of an actor's main(). */
int actor_main(int argc, char **argv, const behaviour_t *behaviour);
