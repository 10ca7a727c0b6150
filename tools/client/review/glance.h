/* The few lines of a call's output that a client shows under its title. */
#pragma once

#include "proto/base/list.h"

typedef struct {
    size_t skipped; /* lines that are left out just before it */
    const char *text;
} glance_line_t;
typedef LIST_OF(glance_line_t) glance_t;

/* The last `tail_count` lines. For a failure, also the first that look like an error, each with the
 * line after it; or if none does, the first of all. It borrows the lines. */
glance_t glance_at(arena_t *arena, const str_list_t *lines, size_t tail_count, bool has_failed);
