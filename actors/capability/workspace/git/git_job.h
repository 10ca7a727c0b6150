/* One piece of work on a checkout. Jobs run on worker threads, one at a time in each checkout,
 * and not before every git that an earlier instance left running there has ended. */
#pragma once

#include "actors/capability/workspace/git/git.h"
#include "actors/runtime/actor.h"

typedef struct git_jobs git_jobs_t;
typedef struct git_job git_job_t;

struct git_job {
    /* These belong to a worker from git_job_start until `done`. */
    arena_t *arena;
    const home_t *home;
    const session_t *session;
    const msg_t *request; /* if a client has asked for it */
    git_t git;
    const char *shadow; /* the checkout's private folder */
    err_t err;
    bool failed;
    event_t event;    /* its outcome, for the log */
    msg_t reply;      /* or for the client */
    secrets_t told;   /* the private part of that reply */
    str_list_t notes; /* what the user should know of a job that has succeeded */
    bool in_use;      /* another session works in its session's worktree */
    bool pruned;      /* an earlier job of the same collection has pruned its checkout's points */
    bool env_is_lost; /* the client's is, and so `git` has the host's */

    /* What the store says of the session, and what the job has changed of that. */
    bool has_public_points; /* its points may still be refs in the user's repository */
    bool is_inherited;      /* it came with a copy of the home, so those refs are not its own */
    bool imported;          /* its points are now all in the private directory */
    bool cleared;           /* nothing of it is left */

    /* These belong to the loop. A worker may read them. */
    atomic_bool cancelled;
    bool awaits_commit; /* it must not run unless this batch is committed */
    int (*work)(git_job_t *self);
    void (*done)(void *context, git_job_t *self);
    void *context;
    actor_t *actor;
    git_jobs_t *jobs;
    TAILQ_ENTRY(git_job) link;
};

NEVER_NULL git_jobs_t *git_jobs_new(actor_t *actor);

/* Cancels the jobs that have been started, and frees them once their workers have returned. */
void git_jobs_destroy(git_jobs_t **self_p);

/* The actor's `settle`: queues the jobs that await the commit, or fails them with it. */
void git_jobs_settle(git_jobs_t *self, const err_t *failure);

/* Makes a job from copies of the arguments. `session` and `request` may be NULL. */
NEVER_NULL git_job_t *git_job_new(git_jobs_t *jobs, const char *checkout, const str_list_t *env,
                                  const session_t *session, const msg_t *request);

/* A job may be freed before it is started, or from `done` on. */
void git_job_free(git_job_t *self);

/* Queues the job. `work` runs on a worker unless the job is cancelled first, and on failure
 * fills self->err. `done` then runs on the loop. */
void git_job_start(git_job_t *self, int (*work)(git_job_t *self),
                   void (*done)(void *context, git_job_t *self), void *context);

/* Git must not change the user's files or branches with another identity, config or PATH than the
 * client's. */
int git_job_require_env(git_job_t *self);

/* Makes the session's folder if it is missing, since git keeps no folder that has no file. */
int git_job_keep_cwd(git_job_t *self);

/* The private folder of a checkout. */
NEVER_NULL char *git_job_shadow(arena_t *arena, const home_t *home, const char *checkout);
