/* Draws tool calls and plans as ACP's updates. */
#pragma once

#include "tools/acp/open_session.h"

/* Sends the update for an item that is about a call or a request. */
void call_view_show(updates_t *updates, const item_t *item);
void call_view_show_plan(updates_t *updates, json_object *entries);

/* Makes a call from a request that has no call to show it with: a subagent's, whose call is in
 * another session's log, or one for a network host. */
open_call_t call_view_stand_in(arena_t *arena, const request_opened_event_t *opened);

/* Appends all the fields but the id of a call that has not started, each after a comma. `detail` is
 * that of the call's request, or NULL. */
void call_view_put(buf_t *out, const open_call_t *self, const char *detail, const char *cwd);
