/* A unified diff as ACP wants a change: the text before, and the text after. */
#pragma once

#include "proto/base/list.h"

typedef struct {
    const char *old;
    const char *new;
} hunk_t;
typedef LIST_OF(hunk_t) hunk_list_t;

/* None for a new file, or for what is no diff of text. */
hunk_list_t hunks_parse(arena_t *arena, const char *diff);

/* What follows the last hunk, such as that the rest was too long; or "". */
NEVER_NULL const char *hunks_remark(const char *diff);
