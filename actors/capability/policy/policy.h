/* Modes and rules: whether a call is free, asked or denied. These functions block, on the file
 * system and on the shell parser, and may run on any thread. */
#pragma once

#include "proto/types.h"

typedef struct {
    session_mode_t mode;
    rules_t rules;         /* the config's, the session's and the `always` ones together */
    const char *workspace; /* the session's folder, a real path */
    const char *output;    /* the folder with the session's long results, which is free to read */
    const char *home;      /* what ~ stands for; may be NULL */
} policy_t;

/* The strictest is the greatest. */
typedef enum {
    DECISION_ALLOW,
    DECISION_ASK,
    DECISION_FAIL, /* allowed or not, it could not work: nobody need be asked */
    DECISION_DENY,
} decision_t;

typedef struct {
    decision_t decision;
    const char *summary; /* to ask: one line, with the tool and its resolved subject */
    const char *detail;  /* to ask: the whole command, or the diff; may be NULL */
    str_list_t rules;    /* to ask: the allow rules that `always` adds */
    const char *reason;  /* to fail or deny: for the model, with the rule or mode that denies */
} verdict_t;

static inline bool policy_allows_all(const policy_t *self)
{
    return self->mode == MODE_AUTO && !self->rules.ask.count && !self->rules.deny.count;
}

/* Judges each command in a bash command line, and each redirection as an edit. */
void policy_judge_command(arena_t *arena, const policy_t *self, const char *command,
                          verdict_t *verdict);
