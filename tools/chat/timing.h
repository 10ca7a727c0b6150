/* How long something takes, in few columns. */
#pragma once

#include "proto/base/arena.h"

#include <stdint.h>

/* "12s", "3m 05s", "1h 20m" */
NEVER_NULL const char *timing_so_far(arena_t *arena, int64_t ms);

/* The same, but finer while it is short: "12ms", "1.5s". */
NEVER_NULL const char *timing_taken(arena_t *arena, int64_t ms);
