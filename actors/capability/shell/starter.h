/* Starts a command at most once, be it a call of `bash` or a script: its row is committed, its
 * sandbox is prepared, and only then does its keeper start. */
#pragma once

#include "actors/capability/shell/parts.h"
#include "actors/capability/shell/sandbox/sandbox.h"

typedef struct {
    /* The owner sets these. Of the `spec`, it sets the folder, the output and the limits. */
    shell_t *shell;
    confined_t command; /* with no confinement for one outside the sandbox */
    command_spec_t spec;

    enum { ROW_NONE, ROW_WRITTEN, ROW_COMMITTED } row; /* in the ledger */
    enum { SANDBOX_NONE, SANDBOX_UNDER_WAY, SANDBOX_READY } sandbox;
    arena_t *arena; /* the sandbox's, apart from the owner's, which the loop goes on using */
    struct {
        bool failed;
        err_t err;
    } commit, preparation;
    int start_count;
} starter_t;

/* Completes the `spec`, which then borrows from the arena and the secrets. */
void starter_describe(starter_t *self, arena_t *arena, const secrets_t *secrets);
void starter_release(starter_t *self);

typedef enum {
    STARTER_UNDER_WAY,
    STARTER_PREPARE, /* call starter_prepare on a worker, and then starter_prepared on the loop */
    STARTER_FAILED,
} starter_step_t;

/* Takes the next step for a command whose claim is blank. Call it again after starter_prepared and
 * starter_settle. */
starter_step_t starter_advance(starter_t *self, err_t *err);

void starter_prepare(starter_t *self);
void starter_prepared(starter_t *self);

/* Says what came of the commit, for a command in the shell's `starting`. */
void starter_settle(starter_t *self, const err_t *failure);

/* Ends what is left of a command that the log no longer has, with its claim and row. */
void starter_discard(shell_t *shell, const char *id);
