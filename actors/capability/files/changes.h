/* The changes of files that are under way. Each waits until no other is changing its file,
 * works out its change, has that committed to the ledger, and only then makes it. */
#pragma once

#include "actors/capability/files/proposal.h"

typedef struct changes changes_t;

/* First settles what a crash left open, before any other change can cover the traces. */
NEVER_NULL changes_t *changes_new(actor_t *actor);

/* After the capability, whose jobs refer to it. */
void changes_destroy(changes_t **self_p);

/* For tool_ops_t, capability_ops_t and behaviour_t. */
void changes_run(changes_t *self, job_t *job, propose_fn *tool);
void changes_drop(void *state, job_t *job);
void changes_forget_orphans(changes_t *self, capability_t *capability);
void changes_settle(changes_t *self, const err_t *failure);
