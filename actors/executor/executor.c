#include "actors/executor/executor.h"

#include "actors/executor/conversation.h"
#include "actors/executor/pace.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "store/config/config.h"

/* Transcripts are kept after their turns, so that the next turn reads only what is new. */
enum { IDLE_COUNT_MAX = 128, IDLE_SIZE_MAX = 32 * MIB };

typedef struct {
    actor_t *actor;
    http_t *http;
    arena_t *attempt_scratch;
    pace_t pace;
    map_t *conversations;
    TAILQ_HEAD(, conversation) idle; /* the longest idle first */
    size_t idle_count;
    size_t idle_size;
    bool draining;
} executor_t;

static void leave_idle_list(executor_t *self, conversation_t *conversation)
{
    if (!conversation->idle_size)
        return;
    TAILQ_REMOVE(&self->idle, conversation, link);
    self->idle_count--;
    self->idle_size -= conversation->idle_size;
    conversation->idle_size = 0;
}

static void on_idle(void *context, conversation_t *conversation)
{
    executor_t *self = context;
    assert(!conversation->idle_size && !conversation_is_busy(conversation));
    conversation->idle_size = sizeof *conversation + transcript_size(conversation->transcript);
    self->idle_size += conversation->idle_size;
    self->idle_count++;
    TAILQ_INSERT_TAIL(&self->idle, conversation, link);
}

static void on_offer(void *state, const envelope_t *in)
{
    executor_t *self = state;
    const offer_msg_t *offer = &in->msg.offer;
    /* An offer with a later epoch ends the current lease, so only the coordinator may send one. */
    if (!text_equal(in->header.from, NAME_COORDINATOR)) {
        peer_refuse(self->actor->peer, &in->header, REFUSAL_INVALID,
                    "only the coordinator offers turns");
        return;
    }
    if (self->actor->leaving) {
        peer_refuse(self->actor->peer, &in->header, REFUSAL_STALE, "this executor is leaving");
        return;
    }
    conversation_t *conversation = map_get(self->conversations, offer->session);
    if (!conversation) {
        conversation =
            conversation_new(self->actor, self->http, self->attempt_scratch, offer->session);
        conversation->on_idle = on_idle;
        conversation->context = self;
        map_put(self->conversations, offer->session, conversation);
    }
    leave_idle_list(self, conversation);
    if (!conversation_take(conversation, offer))
        peer_done(self->actor->peer, &in->header);
}

static void on_reconnect(void *state, const envelope_t *in)
{
    executor_t *self = state;
    if (in->msg.type == MSG_WELCOME || text_equal(in->msg.arrived.actor.name, NAME_REGISTRY))
        MAP_EACH (conversation_t, conversation, self->conversations, self->actor->scratch)
            conversation_resend(conversation);
}

static void settle(void *state, const err_t *failure)
{
    (void)failure;
    executor_t *self = state;
    http_set_round(self->http,
                   pace_round_ms(&self->pace, self->actor->peer, http_count(self->http)));
    if (self->actor->leaving && !self->draining) {
        self->draining = true;
        MAP_EACH (conversation_t, conversation, self->conversations, self->actor->scratch)
            conversation_advance(conversation);
    }
    for (conversation_t *oldest = TAILQ_FIRST(&self->idle), *next;
         self->idle_count > IDLE_COUNT_MAX || self->idle_size > IDLE_SIZE_MAX; oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        leave_idle_list(self, oldest);
        map_remove(self->conversations, oldest->session);
        conversation_free(oldest);
    }
}

static bool can_leave(void *state)
{
    executor_t *self = state;
    return map_count(self->conversations) == self->idle_count;
}

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    /* The supervisor reports a broken config, which must not keep an executor from starting. */
    config_t config;
    if (actor->process && actor->home &&
        config_read(actor->scratch, actor->home->config, &config, &(err_t){0}) == 0)
        actor->peer->capacity = config.executor_capacity;
    executor_t *self = mem_alloc(sizeof *self);
    *self = (executor_t){
        .actor = actor,
        .http = http_new(actor->poller, &actor->peer->alarms),
        .conversations = map_new(),
        .attempt_scratch = arena_new(),
    };
    TAILQ_INIT(&self->idle);
    return self;
}

static void destroy(void *state)
{
    executor_t *self = state;
    map_destroy(&self->conversations, conversation_free);
    http_destroy(&self->http);
    arena_destroy(&self->attempt_scratch);
    pace_stop(&self->pace);
    free(self);
}

const behaviour_t executor_behaviour = {
    .role = NAME_EXECUTOR,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .handlers =
        {[MSG_OFFER] = on_offer, [MSG_WELCOME] = on_reconnect, [MSG_ARRIVED] = on_reconnect},
    .settle = settle,
    .can_leave = can_leave,
};
