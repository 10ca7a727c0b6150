/* Deletes the rows of deleted sessions and abandoned copies, a bounded batch at a time. A session's
 * rows go once every role has finished with it, and every plugin has had its last event. */
#pragma once

#include "actors/registry/db/context.h"

receive_fn on_purge;

void purger_open(registry_t *self);

/* Notes in the store that the rows of this session, or of this unfinished copy, are to go. */
void purger_add(registry_t *self, const char *session);

/* Schedules a purge soon. While anything is left, further ones follow, ever less often. */
void purger_wake(registry_t *self);

/* Delays the next purge after a failed commit, which the purge itself may have caused. */
void purger_back_off(registry_t *self);
