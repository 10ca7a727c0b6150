/* A bundle carries many small messages from one peer to another as one. A small message costs the
 * sockets and the broker as much as a bundle does, and on a busy host most messages are one token.
 *
 * A bundle's body is an array of bins: the header and the body of each message in turn. */
#pragma once

#include "proto/bus/outbox.h"

#define BUNDLE_TYPE "bundle"

/* Replaces the outbox's small messages with bundles. Messages to any one name stay in order. */
void bundle_outbox(outbox_t *outbox, const char *from, arena_t *arena);

typedef struct {
    const struct msgpack_object *parts;
    size_t left;
} bundle_t;

bool bundle_is(arena_t *arena, frames_t frames);

/* Starts to read a bundle, borrowing from the frames. A malformed bundle ends at its fault. */
bundle_t bundle_open(arena_t *arena, frames_t frames);

/* Gives the bundle's next message, or returns false after the last. */
bool bundle_next(bundle_t *self, frames_t *frames);
