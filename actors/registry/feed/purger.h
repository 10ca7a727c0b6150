/* Deletes the rows of deleted sessions and abandoned copies, a bounded batch at a time. A session's
 * rows go once every role has finished with it, and every plugin has had its last event. */
#pragma once

#include "actors/registry/db/context.h"

typedef struct purger purger_t;

receive_fn on_purge;

NEVER_NULL purger_t *purger_new(registry_t *registry);
void purger_destroy(purger_t **self_p);

/* Notes in the store that the rows of this session, or of this unfinished copy, are to go. */
void purger_add(purger_t *self, const char *session);

/* Schedules a purge soon. While anything is left, further ones follow, ever less often. */
void purger_wake(purger_t *self);

/* Delays the next purge after a failed commit, which the purge itself may have caused. */
void purger_back_off(purger_t *self);
