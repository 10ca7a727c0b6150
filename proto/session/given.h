/* The files of instructions that a session's model has in its conversation. The state goes to every
 * capability at every step, so it has only a short digest of each one's real path. */
#pragma once

#include "proto/wire/types.h"

/* For the fold. `turn` is 0 for a file in the system prompt, which no rewind takes away. */
void given_add(session_t *session, const char *source, int64_t turn, arena_t *arena);

/* Copies the digests, less those of rewound turns. */
str_list_t given_digests(arena_t *arena, const session_t *session);

bool given_includes(arena_t *arena, const str_list_t *digests, const char *source);
