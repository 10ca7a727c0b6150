/* The broker's copy of its traffic, decoded without a schema, so that a message that this build
 * does not know, or a malformed one, shows too. */
#pragma once

#include "proto/wire/envelope.h"

enum { TAP_ASKED_COUNT = 1024 };

/* Start from a zeroed one. A filter that is NULL lets all through. */
typedef struct {
    const char *session; /* a whole id */
    const char *actor;   /* these two are shell patterns */
    const char *type;
    bool json;
    size_t columns; /* how much of a readable line will be shown */

    /* The latest requests about the session, whose replies may not name it. */
    int64_t asked[TAP_ASKED_COUNT];
    size_t asked_count;
} tap_t;

/* A socket that never blocks, and finds each new broker by itself. */
zsock_t *tap_connect(const char *endpoint, err_t *err);

/* The message on one line, with no control character in it; or NULL if it is filtered out. */
const char *tap_line(tap_t *self, arena_t *arena, zmsg_t *frames, int64_t time_ms);
