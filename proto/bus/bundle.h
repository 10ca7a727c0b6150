/* Many small messages from one peer to another, which travel as one. To the sockets and the broker
 * a message costs the same whatever its size, and a busy host's are mostly a token each.
 *
 * A bundle's body is an array of bins: the header and the body of each message in turn. */
#pragma once

#include "proto/bus/outbox.h"

#define BUNDLE_TYPE "bundle"

/* Puts bundles in place of what they hold. Those to any one name stay in order. */
void bundle_outbox(outbox_t *outbox, const char *from, arena_t *arena);

typedef struct {
    const struct msgpack_object *parts;
    size_t left;
} bundle_t;

bool bundle_is(arena_t *arena, frames_t frames);

/* It borrows from the frames. One that is malformed ends where its fault is. */
bundle_t bundle_open(arena_t *arena, frames_t frames);

/* False after the last. */
bool bundle_next(bundle_t *self, frames_t *frames);
