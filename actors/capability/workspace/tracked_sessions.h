/* Watches the log for sessions that wait for the workspace. For each it runs the step that is
 * due (a worktree, a restore point, a rewind, a merge or a cleanup) and reports the outcome. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

typedef struct tracked_sessions tracked_sessions_t;

NEVER_NULL tracked_sessions_t *tracked_sessions_new(actor_t *actor, git_jobs_t *jobs);

/* Call this before git_jobs_destroy. */
void tracked_sessions_destroy(tracked_sessions_t **self_p);
