/* How often an executor reads each of its replies. With many under way it goes round them, so that
 * one read and one message carry what has come since the last round. Nothing answers a piece, so a
 * ping tells how far behind the registry is; the round lengthens with that. */
#pragma once

#include "proto/bus/peer.h"

/* A zeroed one is ready for use. */
typedef struct {
    peer_t *peer;
    request_t ping;
    int64_t sent_ms;
    int64_t lag_ms; /* of the last ping, or of this one if that is more */
} pace_t;

/* After each batch: how long a round should take; 0 to read each reply at once. */
int64_t pace_round_ms(pace_t *self, peer_t *peer, size_t reply_count);

void pace_stop(pace_t *self);
