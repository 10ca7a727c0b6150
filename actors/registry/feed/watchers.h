/* Answers the watches of the other actors: the sessions in which a role has work, as of the log's
 * head, and the list of plugins. */
#pragma once

#include "actors/registry/db/context.h"

void watchers_open(registry_t *self);

receive_fn on_watch; /* and `watch_plugins` */

/* Some session's work has changed for these roles, which have a bit each. */
void watchers_notify(registry_t *self, unsigned roles);

/* The list of plugins has changed. */
void watchers_notify_all(registry_t *self);

/* After a commit: answers those for whom there is news. */
void watchers_serve(registry_t *self);

/* The session as a watcher of this role gets it. */
work_t watchers_work(registry_t *self, const session_t *session, role_t role);

/* The seq up to which a role is known to have had its work. A standing watch reports its cursor
 * only when it asks again, so watchers_ask_for_cursors ends every open watch. */
int64_t watchers_cursor(const registry_t *self, role_t role);
void watchers_ask_for_cursors(registry_t *self);
