/* A session's mode, model and effort, as ACP's `modes` and `configOptions`, which are kept in step.
 */
#pragma once

#include "tools/acp/open_session.h"

/* The value of the effort option while neither the session nor the config has an effort. */
#define NO_EFFORT "default"

/* Answers an op that opens a session with its modes and options, and if `with_id` its id. */
void choices_reply(open_session_t *open, op_t *op, bool with_id);

/* Sends updates for what differs from what the editor has been told. */
void choices_tell(open_session_t *open);

/* The `configOptions`, as JSON. The editor then counts as told of them. */
NEVER_NULL const char *choices_options(open_session_t *open);
