/* Draws tool calls and plans as ACP's updates. */
#pragma once

#include "tools/acp/open_session.h"

/* For an item about a call or a request. */
void call_view_show(updates_t *updates, const item_t *item);
void call_view_show_plan(updates_t *updates, json_object *entries);

/* A subagent's call is in another session's log, so here a call made from its request stands in. */
open_call_t call_view_stand_in(arena_t *arena, const request_opened_event_t *opened);

/* Appends the fields of a call that has not started, each after a comma, but for its id. `detail`
 * is that of its request, or NULL. */
void call_view_put(buf_t *out, const open_call_t *self, const char *detail, const char *cwd);
