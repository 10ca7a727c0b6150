/* A queue of encoded messages that wait to be sent. */
#pragma once

#include "proto/wire/envelope.h"

/* An encoded message. It is immutable and reference-counted, so a request's repeats share it. */
typedef struct {
    frames_t frames; /* in `bytes` */
    buf_t bytes;
    size_t owner_count;
    char to[];
} packet_t;

/* Encodes a message as envelope_encode does. */
NEVER_NULL packet_t *packet_new(header_t header, const msg_t *msg, const secrets_t *secrets);

/* A packet whose frames the caller fills in. */
NEVER_NULL packet_t *packet_new_blank(const char *to);

NEVER_NULL packet_t *packet_share(packet_t *self);
void packet_release(packet_t **self_p);

/* A zeroed outbox is empty. */
typedef struct {
    packet_t **packets;
    size_t first; /* those before it have been taken */
    size_t end;
    size_t room;
} outbox_t;

/* outbox_add takes over the caller's reference. outbox_take returns it, or NULL when empty. */
void outbox_add(outbox_t *self, packet_t *packet);
packet_t *outbox_take(outbox_t *self);

size_t outbox_count(const outbox_t *self);

/* Drops all but the first `count`. */
void outbox_truncate(outbox_t *self, size_t count);

void outbox_free(outbox_t *self);
