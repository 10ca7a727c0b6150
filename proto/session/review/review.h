/* What a session has changed in the files, and whether that waits for its user. */
#pragma once

#include "proto/wire/types.h"

/* The fold of `changes`, `merged` and `checked.outdated`. It comes before the event's other
 * effects. */
void review_apply(session_t *self, const event_t *event);

/* The restore point from which the next `turn.recorded` has changed the files, or NULL. */
const char *review_last_point(const session_t *self);

/* The session has a worktree of its own with work that is not merged, and is not at work. A
 * worktree whose changes have not been measured may have such work, and so counts. */
bool review_is_awaited(const session_t *self);

/* Its group in a list of what needs the user; 0 for a subagent, for which its parent stands. */
session_group_t review_group(const session_t *self);
