#include "actors/runtime/actor.h"

#include "proto/os/log.h"

#include <errno.h>

static void on_message(void *context, const envelope_t *in)
{
    actor_t *self = context;
    if (in->msg.type == MSG_REWRITE && self->home) {
        rewriter_ask(&self->rewriter, in);
        return;
    }
    receive_fn *handler = self->behaviour->handlers[in->msg.type];
    if (!handler) {
        peer_refuse(self->peer, &in->header, REFUSAL_INVALID, "%s takes no message of type `%s`",
                    self->peer->name, in->header.type);
        return;
    }
    if (in->header.id)
        *LIST_PUSH(self->scratch, &self->asked) = in->header;
    handler(self->state, in);
}

int actor_start(actor_t *self, const behaviour_t *behaviour, err_t *err)
{
    self->behaviour = behaviour;
    self->scratch = self->peer->scratch;
    self->peer->on_message = on_message;
    self->peer->context = self;
    self->rewriter = (rewriter_t){.peer = self->peer, .store = self->store};
    self->state = behaviour->start(self, err);
    if (!self->state)
        return -1;
    actor_commit(self);
    return 0;
}

void actor_stop(actor_t *self)
{
    if (self->state)
        self->behaviour->destroy(self->state);
    self->state = NULL;
    alarm_cancel(&self->rewriter.idle);
}

/* After a failed commit, drops the batch's messages and refuses its requests: a peer must never
 * hear of state that the disk does not have. */
static void roll_back(actor_t *self, size_t kept_count, const err_t *failure)
{
    outbox_truncate(&self->peer->outbox, kept_count);
    LIST_EACH (asked, &self->asked)
        peer_refuse(self->peer, asked, REFUSAL_UNSAVED, "nothing was saved: %s", failure->text);
}

static void send_outbox(actor_t *self)
{
    if (self->send)
        self->send(self->link);
}

void actor_commit(actor_t *self)
{
    size_t kept_count = 0;
    do {
        err_t failure;
        bool failed = store_commit(self->store, &failure) != 0;
        if (failed && failure.number == EBADMSG && self->on_damage)
            self->on_damage(self, &failure);
        if (failed) {
            log_line("%s", failure.text);
            roll_back(self, kept_count, &failure);
        }
        self->asked.count = self->asked.room = 0;
        kept_count = outbox_count(&self->peer->outbox);
        if (self->behaviour->settle)
            self->behaviour->settle(self->state, failed ? &failure : NULL);
    } while (store_is_dirty(self->store));
    send_outbox(self);
    if (rewriter_serve(&self->rewriter))
        send_outbox(self);
}

bool actor_is_done(const actor_t *self)
{
    return self->leaving &&
           (!self->behaviour->can_leave || self->behaviour->can_leave(self->state));
}
