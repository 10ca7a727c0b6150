/* The writes and edits in progress. Each waits until no other is changing its file, computes the
 * new content, commits an entry to the ledger, and only then writes the file. */
#pragma once

#include "actors/capability/files/proposal.h"

typedef struct changes changes_t;

/* Also recovers the changes that a crash interrupted, before a new one can hide their traces. */
NEVER_NULL changes_t *changes_new(actor_t *actor);

/* Destroy the capability first, since its jobs refer to this. */
void changes_destroy(changes_t **self_p);

/* For tool_ops_t, capability_ops_t and behaviour_t. */
void changes_run(changes_t *self, job_t *job, propose_fn *tool);
void changes_drop(void *state, job_t *job);
void changes_forget_orphans(changes_t *self, capability_t *capability);
void changes_settle(changes_t *self, const err_t *failure);
