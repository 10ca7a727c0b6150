/* Takes the rows of deleted sessions and abandoned copies out of the store, a bounded batch at a
 * time. A session's go once every role has finished with it, and every plugin has heard it out. */
#pragma once

#include "actors/registry/db/context.h"

typedef struct purger purger_t;

receive_fn on_purge;

NEVER_NULL purger_t *purger_new(registry_t *registry);
void purger_destroy(purger_t **self_p);

/* Notes in the store that the rows of this session, or of this unfinished copy, are to go. */
void purger_add(purger_t *self, const char *session);

/* It looks again soon. While anything is left it goes on looking, ever less often. */
void purger_wake(purger_t *self);

/* After a failed commit, which may have been of its own batch. */
void purger_back_off(purger_t *self);
