/* `troupe gc`: removes the points and worktrees of sessions that no longer exist, and prunes the
 * rest. Requests are served one at a time. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

typedef struct collector collector_t;

NEVER_NULL collector_t *collector_new(actor_t *actor, git_jobs_t *jobs);
void collector_destroy(collector_t **self_p);

void collector_ask(collector_t *self, const envelope_t *in);
