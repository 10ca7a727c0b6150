/* A thread pool for work that would block the loop, such as reading a large file or running a
 * program to its end. Threads start when they are first needed. */
#pragma once

#include "actors/runtime/actor.h"

typedef struct worker worker_t;
typedef void worker_fn(void *context);

NEVER_NULL worker_t *worker_new(actor_t *actor);

/* Waits for the work that is under way; `done` is not called again. */
void worker_destroy(worker_t **self_p);

/* Calls `work` on another thread, where it must touch nothing that the loop does, and afterwards
 * `done` in a batch of the loop. */
void worker_run(worker_t *self, worker_fn *work, worker_fn *done, void *context);
