/* Rewinds and merges. Each is asked for by one event and answered by another, and its request gets
 * its reply once the second is in the log. A repeat is known by its key. */
#pragma once

#include "actors/registry/session/txn.h"

void operations_open(registry_t *self);

receive_fn on_rewind, on_merge;

/* Adds the workspace's `rewind.ended`, with what it means for the conversation. */
const char *operations_end_rewind(txn_t *txn, event_t event);

/* Replies to the requests whose rewinds or merges have ended. */
void operations_serve(registry_t *self);
