/* The sessions that have work for this capability, as the log has them: it does the step that each
 * waits for, and knows which of them are writing in which checkout. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

typedef struct watchlist watchlist_t;

NEVER_NULL watchlist_t *watchlist_new(actor_t *actor, git_jobs_t *jobs);

/* Before git_jobs_destroy. */
void watchlist_destroy(watchlist_t **self_p);
