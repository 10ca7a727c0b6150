/* The host's plugins, and where in the log each starts. A prompt names them, and so does `plugins`
 * when it starts. The first list after a host's start is owed all that has been logged since. */
#pragma once

#include "actors/registry/db/context.h"

void enlistment_start(registry_t *self);
void enlistment_stop(registry_t *self);

/* The host has started, and its config may name plugins that are not known yet. */
bool enlistment_is_awaited(const registry_t *self);

/* Makes these the host's plugins. One that is new hears what comes after this seq, or all that it
 * is owed. False if nothing has changed. */
bool enlistment_take(registry_t *self, const str_list_t *names, int64_t after);

/* No list is awaited any more, if this batch is saved. */
void enlistment_close(registry_t *self);

void enlistment_settle(registry_t *self, bool saved);

plugin_row_list_t enlistment_plugins(registry_t *self);
