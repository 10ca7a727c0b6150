/* What an editor gives a session as it opens it, besides servers: further folders to work in, and a
 * system prompt. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

/* Reads the folders and the system prompt from a request's params into `setup`. `cwd` is the
 * session's real folder. */
int scope_read(arena_t *arena, json_object *params, const char *cwd, setup_t *setup, err_t *err);

/* Whether the session already has what scope_read gave. If that has no system prompt, the session
 * keeps its own. */
bool scope_is_applied(const setup_t *setup, const session_t *session);
