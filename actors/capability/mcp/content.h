/* The result of a `tools/call`, as the model and the log get it. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

/* Images become attachments, and all else text. It borrows from `result`. */
tool_finished_event_t content_of(arena_t *arena, const server_t *server, json_object *result);
