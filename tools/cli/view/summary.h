/* What `ls` and `show` both say of a session. */
#pragma once

#include "proto/wire/types.h"
#include "tools/cmdline/output.h"

/* Writes a session's JSON object, left open for more members; and one such member. */
void summary_put_json(buf_t *out, arena_t *arena, const session_t *session);
void summary_put_member(buf_t *out, const char *key, const kind_t *kind, const void *value);

/* Why the session waits to ask its model again; NULL if it does not. */
const char *summary_retry_reason(const session_t *session);

/* A session's status; or, when it is idle after a turn that did not complete, how that ended. */
NEVER_NULL const char *summary_state(const session_t *session);

/* The same, with its background commands: "idle, 2 tasks". */
NEVER_NULL const char *summary_status(arena_t *arena, const session_t *session);

/* For a session's state, or a turn's status. */
style_t summary_style(const char *state);
