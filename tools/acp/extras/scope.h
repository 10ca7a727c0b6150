/* What an editor gives a session as it opens it, besides servers: further folders to work in, and a
 * system prompt. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

/* Puts both into a setup, from the params of the request. `cwd` is the session's real folder. */
int scope_read(arena_t *arena, json_object *params, const char *cwd, setup_t *setup, err_t *err);

/* Whether the session already has what scope_read gave. With no system prompt it keeps its own. */
bool scope_is_applied(const setup_t *setup, const session_t *session);
