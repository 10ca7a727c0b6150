/* The listener for executors on other machines: a ROUTER of its own on TCP, with CURVE. It is
 * closed unless the home names an address. A remote peer may use only the names of its key, and may
 * send and receive only the messages that an executor needs. */
#pragma once

#include "proto/wire/envelope.h"
#include "store/home/home.h"

typedef struct remote_listener remote_listener_t;

/* The listener starts closed, and borrows both arguments. */
NEVER_NULL remote_listener_t *remote_new(const home_t *home, arena_t *scratch);
void remote_destroy(remote_listener_t **self_p);

/* Cuts every connection, and then listens as the home now says, for the keys that it now allows. */
void remote_reopen(remote_listener_t *self);

/* The socket, or NULL while the listener is closed. */
zsock_t *remote_socket(const remote_listener_t *self);

/* Why the listener is closed though it should be open, or NULL. */
const char *remote_trouble(const remote_listener_t *self);

/* Checks an incoming message whose header is valid. Returns a `refused`, or a zeroed message. */
msg_t remote_check(remote_listener_t *self, const header_t *header, zmsg_t *frames);

/* For an allowed message that asks for a turn that its sender was not offered: returns a marked
 * copy for the registry, which the caller owns. Otherwise NULL. */
zmsg_t *remote_mark_unoffered(remote_listener_t *self, const header_t *header, zmsg_t *frames);

/* Filters an outgoing message. Returns the copy to send, which the caller owns, or NULL. */
zmsg_t *remote_filter(remote_listener_t *self, zmsg_t *frames);
