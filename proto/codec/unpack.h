/* Unpacks untrusted msgpack, without believing the counts in it. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"

#include <msgpack.h>

/* Unpacks exactly one value. Its strings point into `bytes`, and the rest lives in the arena. */
int unpack(arena_t *arena, bytes_t bytes, msgpack_object *object, err_t *err);
