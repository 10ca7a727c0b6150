/* Taking a restore point. The private index remembers the last one, so that only what has changed
 * since is read. */
#pragma once

#include "actors/capability/workspace/points/shadow.h"

/* The id of a point of the files as they are, or NULL. It lasts until the next snapshot, unless a
 * ref names it. `large`, which may be NULL, gets the files that are left out for their size. */
const char *snapshot_take(const shadow_t *shadow, str_list_t *large);
