/* Unpacks untrusted msgpack, without believing the counts in it. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"

#include <msgpack.h>

/* Unpacks exactly one value. Its strings point into `bytes`, and the rest lives in the arena. */
int unpack(arena_t *arena, bytes_t bytes, msgpack_object *object, err_t *err);

/* These look at one member of a map with string keys, and allocate nothing. The text points into
 * the map and may be any bytes; it is empty if the member is missing or is no string. */
bytes_t unpack_peek_text(bytes_t map, const char *key);
bool unpack_peek_is_zero(bytes_t map, const char *key);
