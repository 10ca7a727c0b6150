/* Messages that are packed, and wait for their turn to be sent. */
#pragma once

#include "proto/wire/envelope.h"

/* It never changes, and so a request and its repeats share one. */
typedef struct {
    frames_t frames; /* in `bytes` */
    buf_t bytes;
    size_t owner_count;
    char to[];
} packet_t;

/* As envelope_encode. */
NEVER_NULL packet_t *packet_new(header_t header, const msg_t *msg, const secrets_t *secrets);

/* With no frames yet. */
NEVER_NULL packet_t *packet_new_blank(const char *to);

NEVER_NULL packet_t *packet_share(packet_t *self);
void packet_release(packet_t **self_p);

/* Zeroed, it is empty. */
typedef struct {
    packet_t **packets;
    size_t first; /* those before it have been taken */
    size_t end;
    size_t room;
} outbox_t;

/* The packet is the outbox's from then until it is taken, which gives NULL after the last. */
void outbox_add(outbox_t *self, packet_t *packet);
packet_t *outbox_take(outbox_t *self);

size_t outbox_count(const outbox_t *self);

/* Drops all but the first `count`. */
void outbox_truncate(outbox_t *self, size_t count);

void outbox_free(outbox_t *self);
