/* What the read-only tools share. They run on a worker, and give up when the job is cancelled. */
#pragma once

#include "actors/capability/files/regular.h"
#include "actors/capability/files/seen.h"

typedef struct read_only read_only_t;

/* A read-only tool's work. An error is worded for the model. */
typedef int read_only_fn(const job_t *job, read_only_t *call, err_t *err);

struct read_only {
    read_only_fn *tool;
    place_t place; /* input: where the call's path leads */
    tool_finished_event_t result;
    sighting_t seen; /* it has a hash if the session has now seen the file */
};

/* For tool_ops_t: the call is judged by its `path`, and then done by `tool`. */
void read_only_judge(job_t *job, verdict_t *verdict);
void read_only_run(job_t *job, read_only_fn *tool);

/* The bytes for a tool's text. That leaves room for its closing notes, so it is never clipped. */
size_t read_only_room(const job_t *job);

/* For a result that has run out of room: adds why, if that room is less than usual. */
void read_only_explain_cut(const job_t *job, buf_t *out);
