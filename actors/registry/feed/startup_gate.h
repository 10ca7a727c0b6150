/* When a host starts, the log may show work as running that died with the last host. So queries
 * about status are deferred until each role that had work has looked at it. A stop is not deferred,
 * since it should take effect before the turns go on. */
#pragma once

#include "actors/registry/db/context.h"

typedef struct startup_gate startup_gate_t;

void startup_gate_open(registry_t *registry);

/* True if the query is deferred. `handler` then gets it again later, and must write nothing. */
bool startup_gate_defers(startup_gate_t *self, const envelope_t *in, receive_fn *handler);

bool startup_gate_awaits(const startup_gate_t *self, role_t role);

/* The role has had all of its work, and its reports on that are in this batch or an earlier one. */
void startup_gate_note(startup_gate_t *self, role_t role);

/* After a commit: answers the deferred queries, if no role is awaited any more. */
void startup_gate_serve(startup_gate_t *self);
