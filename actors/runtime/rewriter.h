/* Serves `rewrite`, by which `troupe gc` has any actor move its store to a new file. The client
 * sets the pace: a batch of the loop that has such a request copies one batch of rows. */
#pragma once

#include "proto/bus/peer.h"
#include "store/db/store.h"

typedef struct {
    peer_t *peer;
    store_t *store;
    LIST_OF(header_t) asked; /* in this batch */
    bool begins;             /* one of those asks for a new start */
    bool is_complete;        /* the last rewrite has reached its end */
    int64_t freed;           /* the bytes that it gave back */
    alarm_t idle;            /* drops the copy of a client that has gone */
} rewriter_t;

/* Only notes the request, since the batch's transaction is open. */
void rewriter_ask(rewriter_t *self, const envelope_t *in);

/* After the batch's commit: does what was asked, and replies. False if nothing was. */
bool rewriter_serve(rewriter_t *self);
