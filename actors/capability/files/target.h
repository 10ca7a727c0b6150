/* Where a call's `path` leads. In the sandbox a command may change that with a link while the call
 * waits for its answer or its start, so the place is judged once more as the call runs. */
#pragma once

#include "actors/capability/lib/job/capability.h"

/* Judges the call by where its path leads; with none, to the workspace. */
void target_judge(const job_t *job, place_t *place, verdict_t *verdict);

/* The place for a call that has started. It fails unless that place is free, or is the one that the
 * call's request named. It makes the session's /tmp if the place is in that. */
int target_locate(const job_t *job, place_t *place, err_t *err);

/* A sentence for a place that is missing from the /tmp in use and is in the other one, or "". */
NEVER_NULL const char *target_hint(const job_t *job, const place_t *place);
