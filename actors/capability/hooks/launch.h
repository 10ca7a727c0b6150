/* One hook at one occasion: whether it runs, how, and what it has answered. These functions block
 * on the file system, and touch nothing of the loop's. */
#pragma once

#include "actors/capability/hooks/answer.h"
#include "actors/capability/hooks/hook_context.h"
#include "actors/capability/lib/keepers/command_spec.h"

typedef struct {
    const hook_command_t *command;
    const char *id;     /* of its claim */
    const char *folder; /* for its files, which go with the claim */
    bool has_lapsed;    /* its settings have changed since the user trusted them */

    bool runs;
    command_spec_t spec;
    const char *distrust; /* why it does not run, though it is due */
    const char *failure;  /* why no keeper could be started for it */
    int start_count;
    claim_t claim; /* as it was last seen */
} launch_t;

typedef LIST_OF(launch_t) launch_list_t;

/* Fills in `runs`, `spec` and `distrust`. */
void launch_prepare(launch_t *self, const hook_context_t *context, arena_t *arena);

/* Writes the transcript file that the hook's input names. Call it just before the hook starts. */
void launch_write_transcript(const launch_t *self, const hook_context_t *context, arena_t *arena);

/* The answer of a hook that has ended, or that the occasion does not wait for. */
answer_t launch_answer(const launch_t *self, const hook_context_t *context, arena_t *arena);
