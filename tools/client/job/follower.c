#include "tools/client/job/follower.h"

#include "proto/session/jobs/job.h"

void job_follower_leave(job_follower_t *self)
{
    self->is_running = false;
    follower_stop(&self->follower);
    operation_stop(&self->operation);
    alarm_cancel(&self->deadline);
}

void job_follower_free(job_follower_t *self)
{
    job_follower_leave(self);
    job_tracker_free(&self->tracker);
    mem_assign(&self->session, NULL);
}

static void finish(job_follower_t *self, const err_t *err)
{
    job_follower_leave(self);
    self->ops->on_end(self->context, err);
}

static void fail(job_follower_t *self, const char *prefix, const char *cause)
{
    err_t err;
    err_set(&err, "%s%s", prefix, cause);
    finish(self, &err);
}

static void on_deadline(void *context)
{
    job_follower_t *self = context;
    err_t err;
    if (self->session)
        err_set(&err, "the turn may not have stopped; `troupe stop %s` makes sure", self->session);
    else
        err_set(&err, "it may or may not have the prompt; see `troupe ls`");
    fail(self, "the host does not answer: ", err.text);
}

/* A stop of the job's first turn ends whichever round it is in. A woken turn needs its own. */
static void send_stop(job_follower_t *self)
{
    const job_tracker_t *tracker = &self->tracker;
    bool is_woken = tracker->is_checking && tracker->running;
    int64_t turn = self->stopped && is_woken ? tracker->running : tracker->job;
    if (!self->is_stopping || turn <= self->stopped || operation_is_running(&self->operation))
        return;
    self->stopped = turn;
    operation_send(&self->operation, &(msg_t){MSG_STOP, .stop = {self->session, turn, turn, false}},
                   NULL);
}

static void on_event(void *context, const event_t *event)
{
    job_follower_t *self = context;
    if (job_tracker_add(&self->tracker, event) && self->ops->on_event)
        self->ops->on_event(self->context, event);
    if (self->is_running && self->tracker.end)
        finish(self, NULL);
    else if (self->is_running)
        send_stop(self);
}

static void on_head(void *context, const session_t *state)
{
    job_follower_t *self = context;
    if (!state || !session_job_is_open(state, self->tracker.job))
        fail(self, "", "the turn is over, but its end cannot be read");
    else if (!self->is_stopping && self->ops->on_head)
        self->ops->on_head(self->context, state);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    fail(context, "", refusal->reason);
}

static bool is_open(void *context, const session_t *state)
{
    return session_job_is_open(state, ((job_follower_t *)context)->tracker.job);
}

static void follow(job_follower_t *self, const accepted_msg_t *accepted)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    self->session = mem_strdup(accepted->session);
    self->tracker.job = accepted->turn;
    alarm_cancel(&self->deadline);
    if (self->is_stopping)
        peer_after(client_peer(self->client), &self->deadline, JOB_STOP_TIMEOUT_MS, on_deadline,
                   self);
    follow_msg_t query = {.session = self->session,
                          .after = accepted->after,
                          .wait = true,
                          .live = true,
                          .standing = true,
                          .attentive = true};
    follower_start(&self->follower, client_peer(self->client), &query, &ops, self);
    self->follower.job_is_open = is_open;
}

static void on_reply(void *context, const msg_t *reply, const err_t *err)
{
    job_follower_t *self = context;
    if (err) {
        fail(self, self->session ? "cannot stop the turn: " : "", err->text);
        return;
    }
    if (!self->session)
        follow(self, &reply->accepted);
    send_stop(self);
}

void job_follower_start(job_follower_t *self, const draft_t *draft)
{
    static const operation_ops_t ops = {.on_end = on_reply, .timeout_ms = -1};
    self->is_running = true;
    self->operation = (client_op_t){self->client, &ops, .context = self};
    peer_after(client_peer(self->client), &self->deadline, CLIENT_TIMEOUT_MS, on_deadline, self);
    operation_send(&self->operation, &(msg_t){MSG_PROMPT, .prompt = draft->prompt},
                   &draft->secrets);
}

/* A prompt that is on its way is stopped once its turn is known. */
int job_follower_stop(job_follower_t *self, err_t *err)
{
    if (!self->is_running)
        return 0;
    self->is_stopping = true;
    send_stop(self);
    /* The stop must reach the log, or the turn would go on when the host next starts. */
    int result = client_wake_host(self->client, err);
    if (self->is_running)
        peer_after(client_peer(self->client), &self->deadline, JOB_STOP_TIMEOUT_MS, on_deadline,
                   self);
    return result;
}
