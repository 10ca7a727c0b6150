/* What a server that refuses a request says in WWW-Authenticate (RFC 9110 and RFC 6750). */
#pragma once

#include "proto/base/list.h"

enum { SCOPE_COUNT_MAX = 200, SCOPE_SIZE_MAX = 300 };

/* The parameters of the first Bearer challenge. Any may be absent. */
typedef struct {
    const char *error;
    const char *metadata_url;
    str_list_t scopes;
} challenge_t;

/* `header` may be NULL, or any bytes. */
challenge_t challenge_parse(arena_t *arena, const char *header);

/* Adds the scopes that the list lacks, from a text with spaces between them, which may be NULL, or
 * from another list. What RFC 6749 does not allow as a scope is left out. */
void scopes_add_text(arena_t *arena, str_list_t *self, const char *text);
void scopes_add(arena_t *arena, str_list_t *self, const str_list_t *more);
