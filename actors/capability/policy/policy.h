/* Modes and rules: whether a call is free, asked or denied. These functions block, on the file
 * system and on the shell parser, and may run on any thread. */
#pragma once

#include "proto/base/json.h"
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
    const char *reason;  /* to fail or deny: for the model. To ask: why, if it is not the mode */
} verdict_t;

static inline bool policy_allows_all(const policy_t *self)
{
    return self->mode == MODE_AUTO && !self->rules.ask.count && !self->rules.deny.count;
}

/* Where a path leads. */
typedef struct {
    const char *real; /* absolute, with no link or .. in it; it need not exist */
    const char *name; /* text, for rules and people: relative to the workspace if it is inside */
    bool inside;
} place_t;

/* Follows a path, which may be relative to the workspace or start with ~/, as far as it exists. */
int policy_locate(arena_t *arena, const policy_t *self, const char *path, place_t *place,
                  err_t *err);

/* The place of a path that is real already. It borrows the path. */
place_t policy_place(arena_t *arena, const policy_t *self, const char *real);

/* Judges a call of read, write, edit, glob or grep. The `detail` is left to the caller. */
void policy_judge_path(arena_t *arena, const policy_t *self, const char *tool, const place_t *place,
                       verdict_t *verdict);

/* Whether it usually holds secrets and no rule frees it for reading, or is one of troupe's own. */
bool policy_is_secret(arena_t *arena, const policy_t *self, const place_t *place);

/* Whether a glob or grep that was allowed for `searched` may show a file that it found there: not
 * if reading that is denied, or is asked by a rule that the search itself did not meet. */
bool policy_shows(arena_t *arena, const policy_t *self, const char *tool, const place_t *searched,
                  const place_t *found);

/* Judges each command in a bash command line, and each redirection as an edit. */
void policy_judge_command(arena_t *arena, const policy_t *self, const char *command,
                          verdict_t *verdict);

/* Judges a call that every mode leaves free, so that only a rule can ask or deny it. */
void policy_judge_free(arena_t *arena, const policy_t *self, const char *tool, const char *subject,
                       verdict_t *verdict);

/* Judges a call of which nothing more is known: every mode but `auto` asks. A rule's pattern is
 * matched against its first parameter, or for an MCP server's tool against all of its input. */
void policy_judge_other(arena_t *arena, const policy_t *self, const char *tool, json_object *input,
                        verdict_t *verdict);
