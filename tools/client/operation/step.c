#include "tools/client/operation/step.h"

#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "proto/session/session.h"
#include "store/config/settings.h"

#include <assert.h>
#include <stdarg.h>

bool operation_is_running(const client_op_t *self)
{
    return self->arena != NULL;
}

void operation_stop(client_op_t *self)
{
    exchange_cancel(&self->exchange);
    follower_stop(&self->follower);
    alarm_cancel(&self->timer);
    arena_destroy(&self->arena);
    *self = (client_op_t){self->client, self->ops, .context = self->context};
}

void step_finish(client_op_t *self, const msg_t *reply, const err_t *err)
{
    arena_t *arena = self->arena;
    self->arena = NULL;
    operation_stop(self);
    self->ops->on_end(self->context, reply, err);
    arena_destroy(&arena);
}

void step_run(client_op_t *self, operation_step_fn *step, const envelope_t *in)
{
    if (in->msg.type == MSG_FOUND && step)
        self->session = record_copy(self->arena, &kind_session, &in->msg.found.session);
    if (step)
        step(self, in);
    msg_t all_tasks = {MSG_TASKS, .tasks.tasks = self->tasks};
    if (!self->exchange.client && !follower_is_running(&self->follower) &&
        !alarm_is_set(&self->timer))
        step_finish(self, in->msg.type == MSG_TASKS ? &all_tasks : &in->msg, self->failure);
}

err_t *step_fail(client_op_t *self)
{
    return self->failure = arena_alloc(self->arena, sizeof *self->failure);
}

void step_report(client_op_t *self, report_t kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = mem_vprintf(format, args);
    va_end(args);
    if (self->ops->on_report)
        self->ops->on_report(self->context, kind, text);
    free(text);
}

void step_on_reply(void *context, const envelope_t *in, const err_t *err)
{
    client_op_t *self = context;
    if (err || !in)
        step_finish(self, in ? &in->msg : NULL, err);
    else
        step_run(self, self->then, in);
}

void step_on_any_reply(void *context, const envelope_t *in, const err_t *err)
{
    step_on_reply(context, in, in ? NULL : err);
}

static const char *receiver_of(msg_type_t type)
{
    if (type == MSG_DIFF || type == MSG_CHECK_MERGED || type == MSG_CHECK_WORKTREE ||
        type == MSG_MAKE_WORKTREE || type == MSG_COLLECT)
        return NAME_WORKSPACE;
    if (type == MSG_FIND_OFFERS)
        return NAME_AGENTS;
    if (type == MSG_LIST_SERVERS)
        return NAME_MCP;
    return type == MSG_READ_OUTPUT ? NAME_SHELL : NAME_REGISTRY;
}

void step_send(client_op_t *self, query_t query, exchange_fn *on_end, operation_step_fn *then)
{
    query.to = receiver_of(query.msg.type);
    query.timeout_ms = query.timeout_ms ? query.timeout_ms : self->ops->timeout_ms;
    self->then = then;
    client_send(self->client, &self->exchange, &query, on_end, self);
}

void step_ask(client_op_t *self, msg_t msg, operation_step_fn *then)
{
    step_send(self, (query_t){.msg = msg}, step_on_reply, then);
}

void step_find(client_op_t *self, const char *session, operation_step_fn *then)
{
    step_ask(self, (msg_t){MSG_FIND, .find.session = session}, then);
}

void step_ask_git(client_op_t *self, msg_t msg, exchange_fn *on_end, operation_step_fn *then)
{
    config_t config;
    err_t err;
    if (config_read(self->arena, client_home(self->client)->config, &config, &err) != 0 &&
        !self->ops->forgives_config) {
        *step_fail(self) = err;
        return;
    }
    secrets_t secrets = settings_of_client(self->arena, &config);
    int64_t timeout_ms = self->ops->timeout_ms ? self->ops->timeout_ms : -1;
    step_send(self, (query_t){.msg = msg, .secrets = &secrets, .timeout_ms = timeout_ms}, on_end,
              then);
}

/* Waiting for a state. */

void step_report_notice(void *context, const event_t *event)
{
    if (event->type == EVENT_NOTICE)
        step_report(context, REPORT_NOTE, "%s", event->notice.text);
}

static void end_wait(client_op_t *self, const msg_t *reply)
{
    follower_stop(&self->follower);
    alarm_cancel(&self->timer);
    step_run(self, self->then, &(envelope_t){.msg = *reply});
}

static void on_head(void *context, const session_t *state)
{
    client_op_t *self = context;
    if (state && self->is_settled(state, self->settled_context))
        end_wait(self, &(msg_t){MSG_FOUND, .found = {*state}});
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    client_op_t *self = context;
    if (!self->then)
        err_set(step_fail(self), "%s", refusal->reason);
    end_wait(self, &(msg_t){MSG_REFUSED, .refused = *refusal});
}

static void on_overdue(void *context)
{
    on_refused(context, &(refused_msg_t){.reason = "the host has noted it, but has not finished in "
                                                   "time; see `troupe status`"});
}

void step_await(client_op_t *self, const session_t *session, settled_fn *is_settled,
                const void *context, int64_t timeout_ms, operation_step_fn *then)
{
    static const follower_ops_t ops = {step_report_notice, on_head, on_refused};
    self->is_settled = is_settled;
    self->settled_context = context;
    self->then = then;
    /* Live, since the notice of a full disk cannot be logged. */
    follow_msg_t query = {.session = session->id,
                          .after = session->revision,
                          .wait = true,
                          .live = true,
                          .attentive = self->ops->is_attentive};
    query.types = FOLLOW_TYPES(self->arena, EVENT_TURN_ENDED, EVENT_TASK_ENDED, EVENT_STRAYS_ENDED,
                               EVENT_AGENT_ENDED, EVENT_SCRIPT_ENDED, EVENT_CHECK_ENDED,
                               EVENT_MERGE_ENDED, EVENT_REQUEST_OPENED, EVENT_NOTICE);
    follower_start(&self->follower, client_peer(self->client), &query, &ops, self);
    if (timeout_ms >= 0)
        peer_after(client_peer(self->client), &self->timer, timeout_ms, on_overdue, self);
}

void operation_await(client_op_t *self, const session_t *session, settled_fn *is_settled,
                     const void *context, int64_t timeout_ms)
{
    assert(!operation_is_running(self));
    self->arena = arena_new();
    step_await(self, session, is_settled, context, timeout_ms, NULL);
}
