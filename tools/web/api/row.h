/* A session as the page lists it: the Row of tools/web/page/types.d.ts. */
#pragma once

#include "proto/wire/types.h"

/* Appends the whole object. A subagent's group is the one that it would have by itself. */
void row_put(buf_t *out, arena_t *arena, const session_t *session);

/* The same as text, for the %j of json_format. */
NEVER_NULL const char *row_json(arena_t *arena, const session_t *session);
