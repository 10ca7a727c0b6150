/* The content that a write or an edit would give a file. Nothing here changes the file. */
#pragma once

#include "actors/capability/files/regular.h"
#include "actors/capability/files/seen.h"

typedef struct {
    bytes_t before;          /* empty for a new file */
    const char *before_hash; /* NULL for a new file */
    int64_t stamp;           /* 0 for a new file */
    bytes_t after;
    seen_state_t seen_state; /* how the session will have seen the result */
    const char *output;      /* for the model, once it is done */
} proposal_t;

/* A tool that changes a file: given the first three fields, it fills in the rest. An error is in
 * words for the model. */
typedef int propose_fn(const job_t *job, const place_t *place, seen_state_t seen_state,
                       proposal_t *self, err_t *err);

int proposal_make(const job_t *job, propose_fn *propose, const place_t *place, const seen_t *seen,
                  proposal_t *self, err_t *err);

/* A unified diff with keys masked, cut at a line to about `size_max`; or NULL, and `err` says
 * why. */
const char *proposal_diff(const job_t *job, const place_t *place, const proposal_t *self,
                          size_t size_max, err_t *err);

/* Judges the call by its `path`. A call that must be asked about shows its diff, or why it has
 * none, and fails at once if it could not work. */
void proposal_judge(const job_t *job, propose_fn *propose, const seen_t *seen, verdict_t *verdict);
