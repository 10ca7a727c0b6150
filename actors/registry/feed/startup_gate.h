/* When a host starts, the log may show as running or waiting what has died with the last one. So a
 * question about how things stand is held back until each role that had work has looked at it. A
 * stop is not, since it should come before the turns go on. */
#pragma once

#include "actors/registry/db/context.h"

typedef struct startup_gate recovery_t;

NEVER_NULL recovery_t *recovery_new(registry_t *registry);
void recovery_destroy(recovery_t **self_p);

/* True if the question is held back: `handler` then gets it again, and must write nothing. */
bool recovery_holds(recovery_t *self, const envelope_t *in, receive_fn *handler);

bool recovery_awaits(const recovery_t *self, role_t role);

/* The role has had all of its work, and its reports on that are in this batch or an earlier one. */
void recovery_note(recovery_t *self, role_t role);

/* After a commit: answers what was held back, if nothing is awaited any more. */
void recovery_serve(recovery_t *self);
