/* For an edit that matches nowhere: where it comes nearest, so that one more try is enough. */
#pragma once

#include "proto/wire/types.h"

/* Words for the model, with a few numbered lines of the content if some are like `old`. */
NEVER_NULL const char *nearest_hint(arena_t *arena, const secrets_t *secrets, bytes_t content,
                                    bytes_t old);
