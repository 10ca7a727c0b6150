#include "actors/executor/pace.h"

#include <sys/param.h>

enum {
    REPLY_COUNT_MIN = 64,
    REPLIES_PER_MS = 6,
    USUAL_ROUND_MAX_MS = 28,
    USUAL_LAG_MAX_MS = 30,
    PING_EVERY_MS = 50,
    ROUND_MAX_MS = 500,
};

static void on_pong(void *context, const envelope_t *in)
{
    (void)in;
    pace_t *self = context;
    self->lag_ms = self->peer->alarms.now_ms - self->sent_ms;
}

int64_t pace_round_ms(pace_t *self, peer_t *peer, size_t reply_count)
{
    int64_t usual_ms = MIN((int64_t)reply_count / REPLIES_PER_MS, USUAL_ROUND_MAX_MS);
    if (reply_count < REPLY_COUNT_MIN) {
        pace_stop(self);
        return 0;
    }
    int64_t now_ms = peer->alarms.now_ms;
    if (request_is_open(&self->ping)) {
        self->lag_ms = MAX(self->lag_ms, now_ms - self->sent_ms);
    } else if (now_ms - self->sent_ms >= PING_EVERY_MS) {
        self->peer = peer;
        self->sent_ms = now_ms;
        peer_ask(peer, &self->ping, NAME_REGISTRY, &(msg_t){.type = MSG_PING}, NULL, on_pong, self);
    }
    return MAX(usual_ms, MIN(self->lag_ms - USUAL_LAG_MAX_MS, ROUND_MAX_MS));
}

void pace_stop(pace_t *self)
{
    request_cancel(&self->ping);
    *self = (pace_t){0};
}
