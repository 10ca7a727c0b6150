/* Draws tool calls. Each is a live row until it has its result, and then a line of the scrollback,
 * with the end of its output or its diff. */
#pragma once

#include "tools/chat/detail/subagents.h"
#include "tools/client/timeline.h"

void calls_put_plan(page_t *page, json_object *entries);

/* With `is_shell` the user gave the command, and gets all of its output. True if nothing is left
 * out. */
bool calls_put_result(page_t *past, const open_call_t *call, const event_t *event, bool is_shell);

/* Draws the open calls, except one that waits for an answer, which the dialog shows. */
void calls_draw(const timeline_t *timeline, const subagents_t *subagents, page_t *live,
                int64_t now_ms);
