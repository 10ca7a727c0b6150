/* Which sessions are at work in each checkout. The changes between a turn's two restore points are
 * its own only if no other session wrote there meanwhile. A subagent counts as its parent. */
#pragma once

#include "actors/registry/db/context.h"

/* Call it with the events of each saved transaction, and the state that they lead to. */
void writers_update(registry_t *self, const event_list_t *events, const session_t *session);

/* Another session that has written in the checkout since the start of the turn that is being
 * recorded; or NULL. */
const char *writers_during(registry_t *self, const session_t *session);

/* Another session that is writing in the checkout, or may at any moment; or NULL. */
const char *writers_now(registry_t *self, const session_t *session);
