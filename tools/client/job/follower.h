/* Sends a prompt and follows its job to the end, through any restart of the host. It neither blocks
 * nor prints, so any number may run on one client. The host sends no notification about a job
 * while it is followed. */
#pragma once

#include "tools/client/draft.h"
#include "tools/client/job/tracker.h"
#include "tools/client/operation.h"

/* How long a client waits for a job that it has stopped to end. */
enum { JOB_STOP_TIMEOUT_MS = ENDING_GRACE_MS + 2000 };

typedef struct {
    /* Each of the job's events. Optional. */
    void (*on_event)(void *context, const event_t *event);
    /* At the log's head, while the job is open and is not being stopped. Optional. */
    void (*on_head)(void *context, const session_t *state);
    /* Called once, perhaps before the start returns. With no `err`, `tracker.end` says how the job
     * ended. */
    void (*on_end)(void *context, const err_t *err);
} job_follower_ops_t;

/* Start from a zeroed one, with the first three set. A callback may leave it, but not free it. */
typedef struct {
    client_t *client;
    const job_follower_ops_t *ops;
    void *context;

    char *session; /* NULL until the prompt is accepted */
    job_tracker_t tracker;
    bool is_running;
    bool is_stopping;

    int64_t stopped;       /* the turn of the latest stop that was sent */
    client_op_t operation; /* the prompt, and then each stop */
    alarm_t deadline;      /* for the prompt's reply, or for the end after a stop */
    follower_t follower;
} job_follower_t;

void job_follower_start(job_follower_t *self, const draft_t *draft);

/* Stops the job, whichever round it is in, and follows it until it has ended. It fails if the host
 * is down and cannot be started; `on_end` comes all the same. */
int job_follower_stop(job_follower_t *self, err_t *err);

/* Follows no further, with no `on_end`. The job goes on. */
void job_follower_leave(job_follower_t *self);

/* Leaves, and frees `session` and the tracker. */
void job_follower_free(job_follower_t *self);
