/* Tells the editor a session's mode, model and effort, as both of ACP's `modes` and
 * `configOptions`. */
#pragma once

#include "tools/acp/open_session.h"

/* The value of the effort option while neither the session nor the config has an effort. */
#define NO_EFFORT "default"

/* Answers an op that opens a session. The answer has the modes and options, and if `with_id` also
 * the session's id. */
void choices_reply(open_session_t *open, op_t *op, bool with_id);

/* Sends updates for what differs from what the editor has been told. */
void choices_tell(open_session_t *open);

/* Returns the `configOptions` as JSON, and records them as what the editor was last told. */
NEVER_NULL const char *choices_options(open_session_t *open);
