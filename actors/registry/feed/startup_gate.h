/* When a host starts, the log may show as running or waiting what has died with the last one. So a
 * question about how things stand is held back until each role that had work has looked at it. A
 * stop is not, since it should come before the turns go on. */
#pragma once

#include "actors/registry/db/context.h"

typedef struct startup_gate startup_gate_t;

NEVER_NULL startup_gate_t *startup_gate_new(registry_t *registry);
void startup_gate_destroy(startup_gate_t **self_p);

/* True if the question is held back: `handler` then gets it again, and must write nothing. */
bool startup_gate_defers(startup_gate_t *self, const envelope_t *in, receive_fn *handler);

bool startup_gate_awaits(const startup_gate_t *self, role_t role);

/* The role has had all of its work, and its reports on that are in this batch or an earlier one. */
void startup_gate_note(startup_gate_t *self, role_t role);

/* After a commit: answers what was held back, if nothing is awaited any more. */
void startup_gate_serve(startup_gate_t *self);
