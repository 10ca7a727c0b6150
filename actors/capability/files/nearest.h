/* For an edit that matches nowhere: where it comes nearest, so that one more try is enough. */
#pragma once

#include "proto/base/buf.h"

/* Words for the model, with a few numbered lines of the content if some are like `old`. */
NEVER_NULL const char *nearest_hint(arena_t *arena, bytes_t content, bytes_t old);
