/* JSON-RPC on stdin and stdout, each a pipe, a socket, a terminal or a file. It never blocks on an
 * editor that is not reading: what is to be written waits here. */
#pragma once

#include "proto/net/jsonrpc.h"
#include "proto/os/alarm.h"
#include "proto/os/poller.h"

typedef struct link link_t;

/* The message lives in *arena_p. Whoever takes that over leaves NULL in its place. */
typedef void link_fn(void *context, const jsonrpc_t *message, arena_t **arena_p);

NEVER_NULL link_t *link_open(poller_t *poller, alarms_t *alarms, link_fn *on_line, void *context);

/* Fails if stdin or stdout did, unless the editor merely left. */
int link_close(link_t **self_p, err_t *err);

/* For whole lines. It lasts as long as the link. */
NEVER_NULL buf_t *link_buffer(link_t *self);

/* Writes as much as stdout takes now. */
void link_flush(link_t *self);

/* So much is waiting that no more should be fetched for it. */
bool link_is_congested(const link_t *self);
bool link_is_drained(const link_t *self);

/* No more lines will come. */
bool link_has_ended(const link_t *self);
