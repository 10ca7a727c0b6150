/* The sessions that have work for this capability, as the log has them: it does the step that each
 * waits for, and knows which of them are writing in which checkout. */
#pragma once

#include "actors/capability/workspace/errand.h"

typedef struct tenants tenants_t;

NEVER_NULL tenants_t *tenants_new(actor_t *actor, errands_t *errands);

/* Before errands_destroy. */
void tenants_destroy(tenants_t **self_p);
