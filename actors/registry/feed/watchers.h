/* The work of the other actors, as of the log's head: sessions for a role, and the host's plugins.
 */
#pragma once

#include "actors/registry/registry.h"

receive_fn on_watch; /* and `watch_plugins` */

/* Some session's work for this role has changed. */
void watchers_stir(registry_t *self, role_t role);

/* The list of plugins has changed. */
void watchers_stir_all(registry_t *self);

/* After a commit: answers those for whom there is news. */
void watchers_serve(registry_t *self);

/* The session as a watcher of this role gets it. */
work_t watchers_work(registry_t *self, const session_t *session, role_t role);

void watchers_destroy(registry_t *self);
