/* The work of the other actors, as of the log's head: sessions for a role, and the host's plugins.
 */
#pragma once

#include "actors/registry/db/context.h"

void watchers_open(registry_t *self);
void watchers_close(registry_t *self);

receive_fn on_watch; /* and `watch_plugins` */

/* Some session's work has changed for these roles, which have a bit each. */
void watchers_notify(registry_t *self, unsigned roles);

/* The list of plugins has changed. */
void watchers_notify_all(registry_t *self);

/* After a commit: answers those for whom there is news. */
void watchers_serve(registry_t *self);

/* The session as a watcher of this role gets it. */
work_t watchers_work(registry_t *self, const session_t *session, role_t role);

/* The seq up to which a role is known to have had its work. A standing watch tells that only when
 * it is asked anew, which the second brings about. */
int64_t watchers_cursor(const registry_t *self, role_t role);
void watchers_ask_for_cursors(registry_t *self);
