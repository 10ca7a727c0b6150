/* Rewinds and merges. Each is asked for by one event and answered by another, and its request gets
 * its reply once the second is in the log. A repeat is known by its key. */
#pragma once

#include "actors/registry/session/txn.h"

void chores_open(registry_t *self);
void chores_close(registry_t *self);

receive_fn on_rewind, on_merge;

/* Adds the workspace's `rewind.ended`, with what it means for the conversation. */
const char *chores_end_rewind(change_t *change, event_t event);

/* Replies to those whose chores are over. */
void chores_serve(registry_t *self);
