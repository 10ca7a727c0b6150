/* A session's mode and model, as ACP's `modes` and `configOptions`, which are kept in step. */
#pragma once

#include "tools/acp/pane.h"

/* Answers an op that opens the session with both; for a new one, with its id too. */
void choices_reply(pane_t *pane, op_t *op, bool with_id);

/* Sends updates for what differs from what the editor has been told. */
void choices_tell(pane_t *pane);

/* The `configOptions`, as JSON. The editor then counts as told of them. */
NEVER_NULL const char *choices_options(pane_t *pane);
