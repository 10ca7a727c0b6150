/* Occasions: the moments at which a session's hooks run. The registry opens one with `hook.due`, in
 * the same commit as its cause, and `hook.ended` closes it. Meanwhile it holds back whatever the
 * hooks may decide on, unless it is for a Notification. All of this is pure. */
#pragma once

#include "proto/wire/types.h"

/* The open occasion with this cause and point, or NULL. */
occasion_t *session_occasion(const session_t *self, int64_t cause, hook_point_t point);

/* The notification with this id, unless it has ended. */
notification_t *session_notification(const session_t *self, int64_t id);

/* Whether the hooks of another occasion must end first. `call` is that of a PreToolUse, or NULL. */
bool occasion_waits_for_other(const session_t *session, const occasion_t *self, const call_t *call);

/* Whether any occasion is of this turn, which may be over. */
bool session_turn_has_occasion(const session_t *self, int64_t turn);

/* The current turn may make no request to the model, and may not complete, until hooks have ended.
 */
bool session_awaits_hooks(const session_t *self);

/* Whether a call waits for its own PreToolUse hooks, or for the PostToolUse hooks of one before it.
 */
bool session_call_awaits_hooks(const session_t *self, const call_t *call);

/* Hooks that the turn waits for are running. They may be changing files. */
bool session_runs_hooks(const session_t *self);

/* One that has lapsed has none, but for the calls that it makes troupe ask about. */
bool hook_has_effect(const hook_t *self);

/* Whether the turn's settings have any hook at this point. */
bool turn_has_hooks(const turn_t *self, hook_point_t point);

/* A `tool.called` with the input of the `hook.ended` that has amended it. If either is damaged, so
 * is the result. */
event_t event_amended(event_t called, event_t amendment);
