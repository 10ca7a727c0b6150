/* Back-pressure on streamed replies. With many under way, the executor reads each once a round, so
 * that one read and one message carry several tokens. The registry does not acknowledge pieces, so
 * a ping measures how far behind it is, and the round lengthens with that lag. */
#pragma once

#include "proto/bus/peer.h"

/* A zeroed pace_t is ready for use. */
typedef struct {
    peer_t *peer;
    request_t ping;
    int64_t sent_ms;
    int64_t lag_ms; /* of the last ping, or the age of the open one if that is more */
} pace_t;

/* After each batch: how long a round should take; 0 to read each reply at once. */
int64_t pace_round_ms(pace_t *self, peer_t *peer, size_t reply_count);

void pace_stop(pace_t *self);
