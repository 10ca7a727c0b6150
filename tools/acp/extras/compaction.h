/* Compactions, for an editor that shows them as such. */
#pragma once

#include "tools/acp/open_session.h"

/* Sends what the item says of a compaction. True if nothing else is to be shown for it. */
bool compaction_show(const updates_t *updates, const item_t *item);
