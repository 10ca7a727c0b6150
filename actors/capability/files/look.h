/* What the read-only tools share. They run on a worker, and give up when the job is cancelled. */
#pragma once

#include "actors/capability/files/regular.h"

/* Their text leaves this much of RESULT_SIZE_MAX for a closing note, so it is never clipped. */
enum { LOOK_SIZE_MAX = RESULT_SIZE_MAX - KIB };

typedef struct {
    place_t place; /* input: where the call's path leads */
    tool_finished_event_t result;
    const char *hash; /* of the file, if the session has now seen it */
} look_t;

/* A read-only tool's work. An error is worded for the model. */
typedef int look_fn(const job_t *job, look_t *look, err_t *err);

/* For tool_ops_t: the call is judged by its `path`, and then done by `tool`. */
void look_judge(job_t *job, verdict_t *verdict);
void look_run(job_t *job, look_fn *tool);
