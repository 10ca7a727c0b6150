/* Clients that ask at once share one rewrite. Each new client starts the copy again, so the copy
 * has none of the rows that were deleted before any of them asked. */
#include "actors/runtime/rewriter.h"

#include "proto/base/clock.h"

#include <errno.h>

enum { IDLE_MAX_MS = 10 * SECOND_MS };

void rewriter_ask(rewriter_t *self, const envelope_t *in)
{
    *LIST_PUSH(self->peer->scratch, &self->asked) = in->header;
    self->begins |= in->msg.rewrite.begin;
}

static void on_idle(void *context)
{
    rewriter_t *self = context;
    store_rewrite_drop(self->store);
}

static msg_t refusal(const rewriter_t *self, refusal_t code, const char *reason)
{
    return (msg_t){MSG_REFUSED, .refused = {code, arena_strdup(self->peer->scratch, reason)}};
}

/* A request that begins copies nothing. So if a damaged page crashes the actor, the request that is
 * repeated to its successor is stale, and does not crash it again. */
static msg_t advance(rewriter_t *self)
{
    err_t err;
    int result = 0;
    if (self->begins) {
        self->is_complete = false;
        self->freed = 0;
        result = store_rewrite_begin(self->store, &err);
    } else if (store_is_rewriting(self->store)) {
        result = store_rewrite_step(self->store, &self->freed, &err);
        self->is_complete = result == 0 && !store_is_rewriting(self->store);
    } else if (!self->is_complete) {
        return refusal(self, REFUSAL_STALE, "it was interrupted");
    }
    if (result != 0)
        return refusal(self, err.number == EBADMSG ? REFUSAL_DAMAGED : REFUSAL_INVALID, err.text);
    return (msg_t){MSG_REWRITTEN, .rewritten = {!self->is_complete, self->freed}};
}

bool rewriter_serve(rewriter_t *self)
{
    if (!self->asked.count)
        return false;
    msg_t reply = advance(self);
    LIST_EACH (asked, &self->asked)
        peer_reply(self->peer, asked, &reply, NULL);
    self->asked.count = self->asked.room = 0;
    self->begins = false;
    if (store_is_rewriting(self->store))
        peer_after(self->peer, &self->idle, IDLE_MAX_MS, on_idle, self);
    else
        alarm_cancel(&self->idle);
    return true;
}
