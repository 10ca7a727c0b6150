/* What has happened while no registry was running, and must be in the log before any role hears of
 * its work: the home has been moved, or adopted as a copy, or a client has left an order. */
#pragma once

#include "actors/registry/db/context.h"

/* Call it last as the registry starts. It fails if a move or an adoption cannot be saved. */
int startup_log(registry_t *self, err_t *err);
