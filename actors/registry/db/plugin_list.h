/* The host's plugins, and the seq at which each starts. Every prompt names them, and so does the
 * `plugins` actor when it starts. The first list after a host's start gets all the events logged
 * since that start. */
#pragma once

#include "actors/registry/db/context.h"

void plugin_list_open(registry_t *self);

/* The host has started, and its config may name plugins that are not known yet. */
bool plugin_list_is_awaited(const registry_t *self);

/* Makes these the host's plugins. A new one starts after this seq, or at the host's start if this
 * is the first list since then. False if nothing has changed. */
bool plugin_list_set(registry_t *self, const str_list_t *names, int64_t after);

/* No list is awaited any more, if this batch is saved. */
void plugin_list_end_wait(registry_t *self);

void plugin_list_settle(registry_t *self, bool saved);

plugin_row_list_t plugin_list_read(registry_t *self);
