/* JSON-RPC on stdin and stdout, each a pipe, a socket, a terminal or a file. It never blocks on an
 * editor that is not reading: what is to be written waits here. */
#pragma once

#include "proto/net/jsonrpc.h"
#include "proto/os/alarm.h"
#include "proto/os/poller.h"

typedef struct transport transport_t;

/* The message lives in *arena_p. Whoever takes that over leaves NULL in its place. */
typedef void transport_fn(void *context, const jsonrpc_t *message, arena_t **arena_p);

NEVER_NULL transport_t *transport_open(poller_t *poller, alarms_t *alarms, transport_fn *on_line,
                                       void *context);

/* Fails if stdin or stdout did, unless the editor merely left. */
int transport_close(transport_t **self_p, err_t *err);

/* For whole lines. It lasts as long as the transport. */
NEVER_NULL buf_t *transport_buffer(transport_t *self);

/* Writes as much as stdout takes now. */
void transport_flush(transport_t *self);

/* So much is waiting that no more should be fetched for it. */
bool transport_is_congested(const transport_t *self);
bool transport_is_drained(const transport_t *self);

/* No more lines will come. */
bool transport_has_ended(const transport_t *self);
