#include "proto/bus/watcher.h"

#include "proto/os/log.h"

static void on_reply(void *context, const envelope_t *in);

static void ask(watcher_t *self)
{
    peer_ask(self->peer, &self->request, NAME_REGISTRY, &(msg_t){MSG_WATCH, .watch = self->query},
             NULL, on_reply, self);
    /* A registry of another version may refuse it, until the upgrade replaces that one too. */
    self->request.outlasts_refusal = true;
}

static void on_reply(void *context, const envelope_t *in)
{
    watcher_t *self = context;
    const changes_msg_t *changes = &in->msg.changes;
    if (in->msg.type != MSG_CHANGES || changes->after != self->query.after) {
        ask(self);
        return;
    }
    self->query.since = (maybe_t){true, changes->since};
    self->query.after = changes->next;
    LIST_EACH (work, &changes->work)
        self->ops->on_work(self->context, work);
    if (changes->open)
        request_amend(&self->request, &(msg_t){MSG_WATCH, .watch = self->query});
    else
        ask(self);
    if (changes->more || self->caught_up)
        return;
    self->caught_up = true;
    if (self->ops->on_caught_up)
        self->ops->on_caught_up(self->context);
}

void watcher_start(watcher_t *self, peer_t *peer, role_t role, const watcher_ops_t *ops,
                   void *context)
{
    *self = (watcher_t){
        .peer = peer, .query = {.role = role, .standing = true}, .ops = ops, .context = context};
    ask(self);
}

void watcher_stop(watcher_t *self)
{
    request_cancel(&self->request);
}

static void on_reported(void *context, const envelope_t *in)
{
    (void)context;
    /* Stale means that the log has moved on, and the watch is about to say how. */
    if (in->msg.type == MSG_REFUSED && in->msg.refused.code != REFUSAL_STALE)
        log_line("a report was refused: %s", in->msg.refused.reason);
}

void watcher_report(peer_t *peer, request_t *request, report_msg_t report)
{
    peer_ask(peer, request, NAME_REGISTRY, &(msg_t){MSG_REPORT, .report = report}, NULL,
             on_reported, NULL);
}
