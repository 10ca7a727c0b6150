/* Room on the store's disk. A reserve file is given up when a commit fails, so that reading and
 * stopping still work; all other writes are refused until the reserve can be made again. */
#pragma once

#include "actors/registry/db/context.h"

void disk_open(registry_t *self);

/* Deletes the reserve, after a commit has failed for this cause. */
void disk_spend_reserve(registry_t *self, const err_t *failure);

/* The reserve is spent, and could not be made again at the last try. */
bool disk_is_full(const registry_t *self);

/* Tries to make the reserve again if it is spent. Refuses the request, unless that is NULL, if it
 * cannot. Stops do not ask: the reserve is for them. */
bool disk_has_room(registry_t *self, const envelope_t *in);

/* Why nothing can be written, or NULL. With `measures` it also asks the file system. */
const char *disk_trouble(registry_t *self, bool measures);
