/* How a merge stands. The workspace makes a pass, which ends the merge, stages a trial or hands a
 * conflict to the session. After the trial's scripts, or the turn that settles the conflict, the
 * next pass is due. During that turn the merge is the session's `resolving` and not its
 * `operation`, under which no turn could run. */
#pragma once

#include "proto/wire/types.h"

/* A pass is due. Each has its own `operation.seq`. */
bool merge_pass_is_due(const session_t *session);

/* The session's merge, also while it waits for a conflict to be settled; or NULL. */
const operation_t *merge_under_way(const session_t *session);

/* Whether this stop cancels the session's merge. Only one that may have to wait can be stopped. */
bool stop_covers_merge(const stop_event_t *stop, const session_t *session);

/* Why this event of a merge that has started cannot come next, or NULL. */
const char *merge_validate(const session_t *session, const event_t *event);
