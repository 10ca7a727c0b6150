/* What a command in the sandbox sees and can change, and what is undone after it. The rest of the
 * shell touches the sandbox's files only through these functions. All but the last two block, and
 * so run on a worker. */
#pragma once

#include "actors/capability/lib/keepers/command_spec.h"
#include "proto/policy/policy.h"

typedef struct {
    const home_t *home;
    const char *id; /* SESSION.CALL */
    const policy_t *policy;
    confinement_t confinement;
    const char *command;
    bool is_script; /* a set-up or a check, and no call of the model's */
} confined_t;

/* Fills in `spec->sandbox`, changes `spec->env` to suit, and saves the command's baseline. Only for
 * a command that has not begun. */
int sandbox_prepare(arena_t *arena, const confined_t *confined, command_spec_t *spec, err_t *err);

typedef struct {
    const home_t *home;
    const char *id;
    const char *output; /* its file; NULL if the model will not hear of it */
    bool failed;
    int64_t gone_ms; /* since when it has had no process; 0 if it may still have one */
} ended_t;

/* Undoes what the command has planted so far. Gives the remarks for the model: on all that has been
 * undone for it, and on a failure that the sandbox has caused. It may be repeated. */
str_list_t sandbox_review(arena_t *arena, const ended_t *command);

/* The same for a command of which the model will hear no more. What is undone now is told with the
 * session's next command. */
void sandbox_review_last(arena_t *arena, const ended_t *command);

/* Whether the command was prepared, and has not been forgotten. */
bool sandbox_knows(arena_t *arena, const home_t *home, const char *id);
void sandbox_forget(arena_t *arena, const home_t *home, const char *id);
