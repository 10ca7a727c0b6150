/* What is open in a session: its requests, its queue, its subagents and its tasks. */
#pragma once

#include "tools/client/timeline.h"

/* Appends them as members of an open JSON object. The timeline has had the events up to `state`,
 * and `commands` has each task's by its id. */
void live_put(buf_t *out, const session_t *state, const timeline_t *timeline, map_t *commands);
