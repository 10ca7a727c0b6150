/* JSON-RPC on stdin and stdout, each a pipe, a socket, a terminal or a file. It never blocks on an
 * editor that is not reading: what is to be written waits here. */
#pragma once

#include "proto/net/jsonrpc.h"
#include "proto/os/alarm.h"
#include "proto/os/poller.h"

typedef struct transport transport_t;

/* The message lives in *arena_p. A callback that takes the arena over sets *arena_p to NULL. */
typedef void transport_fn(void *context, const jsonrpc_t *message, arena_t **arena_p);

NEVER_NULL transport_t *transport_open(poller_t *poller, alarms_t *alarms, transport_fn *on_line,
                                       void *context);

/* Fails if reading or writing has failed, unless the editor only closed its end. */
int transport_close(transport_t **self_p, err_t *err);

/* The buffer to which whole lines are appended. It lasts as long as the transport. */
NEVER_NULL buf_t *transport_buffer(transport_t *self);

/* Writes as much as stdout takes now. */
void transport_flush(transport_t *self);

/* Whether so much output is waiting that no more events should be fetched. */
bool transport_is_congested(const transport_t *self);
bool transport_is_drained(const transport_t *self);

/* Whether no more lines will come. */
bool transport_has_ended(const transport_t *self);
