/* Watches the log for sessions that wait for the workspace. For each it runs the step that is
 * due (a worktree, a restore point, a rewind, a merge or a cleanup) and reports the outcome. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

typedef struct tracked_sessions tracked_sessions_t;

typedef void session_deleted_fn(void *context, const char *session);

/* `on_deleted` is called at least once for a deleted session, before its cleanup starts. */
NEVER_NULL tracked_sessions_t *tracked_sessions_new(actor_t *actor, git_jobs_t *jobs,
                                                    session_deleted_fn *on_deleted, void *context);

/* Call this before git_jobs_destroy. */
void tracked_sessions_destroy(tracked_sessions_t **self_p);
