/* The URLs of a login: which may be trusted with a secret, and their queries and forms. */
#pragma once

#include "proto/base/buf.h"

/* The scheme and the authority; and the path, with no slash at its end, which may leave "". */
NEVER_NULL const char *url_origin(arena_t *arena, const char *url);
NEVER_NULL const char *url_path(arena_t *arena, const char *url);

/* Whether a login to the MCP server at `server` may use this URL, which may be NULL: it is https,
 * or http where both are on this machine. It is also plain ASCII, safe to print and to open. */
bool url_is_safe(arena_t *arena, const char *url, const char *server);

/* Whether `url` has the origin of `resource`, and its path or one below that. */
bool url_is_within(arena_t *arena, const char *url, const char *resource);

/* The decoded value of a parameter in the URL's query, or NULL. */
const char *url_parameter(arena_t *arena, const char *url, const char *name);

NEVER_NULL const char *url_encode(arena_t *arena, const char *text);

/* Appends NAME=VALUE to a query or a form, unless the value is NULL or empty. */
void url_put_parameter(buf_t *out, const char *name, const char *value);
