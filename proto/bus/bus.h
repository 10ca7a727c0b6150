/* Connects a peer_t to the real bus: its socket, reconnection, clocks and waiting. The owner's loop
 * is bus_wait, bus_dispatch, whatever must precede sending (a commit), and bus_flush. */
#pragma once

#include "proto/bus/peer.h"
#include "proto/os/poller.h"

typedef struct bus bus_t;

enum { CURVE_KEY_SIZE = 32 };

typedef struct {
    unsigned char bytes[CURVE_KEY_SIZE];
} curve_key_t;

typedef struct {
    curve_key_t public;
    curve_key_t secret;
} key_pair_t;

typedef struct {
    key_pair_t own;
    curve_key_t host;
} curve_t;

/* Sets ZeroMQ up to leave stdout and signals alone. bus_open calls it. */
void bus_init(void);

/* A new id for this start of a process. */
NEVER_NULL char *bus_new_instance(arena_t *arena);

/* Starts to connect, and goes on trying for as long as it is open. A client has no `role`, and
 * gets a name of its own that starts with `name`. */
bus_t *bus_open(const char *endpoint, const char *name, const char *role, err_t *err);

/* Like bus_open, over TCP with CURVE. If either end rejects the other's key, peer->denial is
 * set. */
bus_t *bus_open_remote(const char *endpoint, const char *name, const char *role,
                       const curve_t *curve, err_t *err);

/* Fails unless the endpoint has the form tcp://ADDRESS:PORT. */
int bus_check_tcp(const char *endpoint, err_t *err);

/* Sets keepalives, so that a dead connection is dropped in seconds. Call before bind or connect. */
void bus_tune_tcp(zsock_t *socket, const char *endpoint);

/* A ROUTER socket for the broker. It never blocks, and reports messages that it cannot send. */
NEVER_NULL zsock_t *bus_new_router(void);

/* Closes the bus, after a short wait for flushed messages to leave. */
void bus_close(bus_t **self_p);

/* The peer and the poller last as long as the bus. */
NEVER_NULL peer_t *bus_peer(bus_t *self);
NEVER_NULL poller_t *bus_poller(bus_t *self);

bool bus_is_connected(const bus_t *self);

/* Sleeps until a message, a watched descriptor or an alarm needs attention. */
void bus_wait(bus_t *self);

/* Clears the scratch arena, and then serves a bounded batch of what needs attention. */
void bus_dispatch(bus_t *self);

/* Sends the peer's outbox. What cannot be sent now is dropped: requests are repeated. */
void bus_flush(bus_t *self);
