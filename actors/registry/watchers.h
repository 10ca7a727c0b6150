/* The work of the other actors, as of the log's head: sessions for a role, and the host's plugins.
 */
#pragma once

#include "actors/registry/registry.h"

receive_fn on_watch; /* and `watch_plugins` */
receive_fn on_enlist;

plugin_row_list_t watchers_plugins(registry_t *self);

/* The host has started, and its config may name new plugins. They are owed all from here on. */
void watchers_await_plugins(registry_t *self);

/* Makes these the host's plugins. One that is new hears what comes after this seq, or all that it
 * is owed. */
void watchers_enlist(registry_t *self, const str_list_t *names, int64_t after);

/* The session's work for this role has changed. */
void watchers_stir(registry_t *self, const session_t *session, role_t role);

/* After a commit: answers those for whom there is news. */
void watchers_serve(registry_t *self);

/* The session as a watcher of this role gets it. */
work_t watchers_work(registry_t *self, const session_t *session, role_t role);

void watchers_destroy(registry_t *self);
