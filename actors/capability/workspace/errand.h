/* One piece of work on a checkout. Errands run on worker threads, one at a time in each checkout,
 * and not before every git that an earlier instance left running there has ended. */
#pragma once

#include "actors/capability/workspace/git.h"
#include "actors/runtime/actor.h"

typedef struct errands errands_t;
typedef struct errand errand_t;

struct errand {
    /* A worker's, from errand_start until `done`. */
    arena_t *arena;
    const home_t *home;
    const session_t *session;
    const msg_t *request; /* if a client has asked for it */
    git_t git;
    const char *shadow; /* the checkout's private folder */
    err_t err;
    bool failed;
    event_t event;  /* its outcome, for the log */
    msg_t reply;    /* or for the client */
    secrets_t told; /* the private part of that reply */
    bool in_use;    /* another session works in its session's worktree */

    /* The loop's, which a worker may read. */
    atomic_bool cancelled;
    const char *writer; /* another session that was writing there when it was started */
    int (*work)(errand_t *self);
    void (*done)(void *context, errand_t *self);
    void *context;
    errands_t *errands;
    TAILQ_ENTRY(errand) link;
};

NEVER_NULL errands_t *errands_new(actor_t *actor);

/* Cancels those that have been started, and frees them once their workers have let go. */
void errands_destroy(errands_t **self_p);

/* It copies what it is given. `session` and `request` may be NULL. */
NEVER_NULL errand_t *errand_new(errands_t *errands, const char *checkout, const str_list_t *env,
                                const session_t *session, const msg_t *request);

/* Before it is started, or from `done` on. */
void errand_free(errand_t *self);

/* Unless it has been cancelled by then, `work` runs, and fails with self->err. */
void errand_start(errand_t *self, int (*work)(errand_t *self),
                  void (*done)(void *context, errand_t *self), void *context);

/* The private folder of a checkout. */
NEVER_NULL char *errand_shadow(arena_t *arena, const home_t *home, const char *checkout);
