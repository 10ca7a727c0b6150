/* A plain ZeroMQ socket on the bus, for tests of a peer that uses none of troupe's client code. */
#pragma once

#include "proto/bus/bundle.h"
#include "tests/support/support.h"

/* A socket on the host's bus, which the caller destroys. */
NEVER_NULL zsock_t *bare_connect(void);

NEVER_NULL zmsg_t *bare_request(const char *from, const char *to, msg_t msg);

/* The next message that the socket hears, but for a ping. */
envelope_t bare_receive(zsock_t *socket);

/* Sends the frames, which it takes, and gives the first reply or refusal that comes. */
msg_t bare_ask(zsock_t *socket, zmsg_t *frames);

/* The reason of a reply that must be a refusal with this code. */
NEVER_NULL const char *bare_refusal(msg_t reply, refusal_t code);

/* One bundle of all that is in the outbox, which it frees. */
NEVER_NULL zmsg_t *bare_bundle(const char *from, outbox_t *outbox);
