/* The writes and edits in progress. Each waits until no other is changing its file, computes the
 * new content, commits an entry to the ledger, and only then writes the file. */
#pragma once

#include "actors/capability/files/regular.h"
#include "actors/capability/files/seen.h"
#include "proto/base/utf16.h"

/* The content that a write or an edit would give a file. For a file in UTF-16, `before` and `after`
 * are its text in UTF-8. */
typedef struct {
    bytes_t before;          /* empty for a new file */
    const char *before_hash; /* NULL for a new file */
    int64_t stamp;           /* 0 for a new file */
    bytes_t after;
    seen_state_t seen_state; /* how the session will have seen the result */
    const char *output;      /* for the model, once it is done */

    utf16_t utf16;
    bytes_t stored_before; /* the bytes on disk */
    bytes_t stored_after;
} proposal_t;

/* A tool that changes a file: given the first three fields, it fills in the next three. An error is
 * in words for the model. */
typedef int propose_fn(const job_t *job, const place_t *place, seen_state_t seen_state,
                       proposal_t *self, err_t *err);

/* Judges the call by its `path`. A call that must be asked about shows its diff, or why it has
 * none, and fails at once if it could not work. */
void changes_judge(const job_t *job, propose_fn *propose, const seen_t *seen, verdict_t *verdict);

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
