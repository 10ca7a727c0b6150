/* Where a transcript can start. A summary stands for all that came before its turn, but for the few
 * events that hold until they are replaced: the context, the instructions and the MCP tools. */
#pragma once

#include "actors/registry/db/context.h"

/* For a `context.compacted` that has just been logged. */
void summaries_index(registry_t *self, const event_t *compacted);

/* For an `abridged` follow: moves the empty page's cursor past what the latest summary stands for,
 * and gives it those few events. */
void summaries_skip(registry_t *self, const follow_msg_t *query, page_msg_t *page);
