/* How often an executor serves its replies. With many under way it does so on a beat, so that the
 * host wakes once for many tokens. Nothing answers a piece, so a ping tells how far behind the
 * registry is; the beat slows with that, and each piece then carries more. */
#pragma once

#include "proto/peer.h"

/* A zeroed one is ready for use. */
typedef struct {
    peer_t *peer;
    request_t ping;
    int64_t sent_ms;
    int64_t lag_ms; /* of the last ping, or of this one if that is more */
} pace_t;

/* After each batch: the beat for the replies' sockets. */
int64_t pace_beat_ms(pace_t *self, peer_t *peer, size_t reply_count);

void pace_stop(pace_t *self);
