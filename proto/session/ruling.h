/* How rules and the mode become a verdict on a call. A ruling decides one subject, such as a path
 * or one command of a line, and the verdict is the strictest of a call's rulings. All of it is
 * pure. */
#pragma once

#include "proto/wire/types.h"

/* In order of strictness. */
typedef enum {
    DECISION_ALLOW,
    DECISION_ASK,
    DECISION_FAIL, /* allowed or not, it could not work: nobody need be asked */
    DECISION_DENY,
} decision_t;

typedef struct {
    decision_t decision;
    const char *summary;  /* to ask: one line, with the tool and its resolved subject */
    const char *detail;   /* to ask: the whole command, or the diff; may be NULL */
    str_list_t rules;     /* to ask: the allow rules that `always` adds */
    const char *reason;   /* to fail or deny: for the model. To ask: why, if it is not the mode */
    bool agent_remembers; /* to ask: `always` adds no rule, but a hosted agent keeps it */
    str_list_t session_rules;  /* to ask: what `session` adds, if that is not the `rules` */
    confinement_t confinement; /* of a command that is free, or that a person has allowed */
    bool unsandboxed;          /* it was judged as a command that leaves the sandbox */
    bool in_doubt;             /* a deny or ask rule may cover a part of it that cannot be read */
} verdict_t;

typedef struct {
    decision_t decision;
    const char *rule; /* the deny or ask rule that decided, if one did */
    const char *why;  /* it is asked, if neither a rule nor the mode is the cause */
    bool every_time;  /* no rule asks for it, and yet none can allow it */
} ruling_t;

/* The rules of the config, the session and its kind together. */
rules_t ruling_gather(arena_t *arena, const session_t *session, const settings_t *settings);

/* The first of the rules that matches any of these spellings of one subject, or NULL. */
const char *ruling_find(const str_list_t *rules, const char *tool, const str_list_t *spellings);

/* Deny beats ask, which beats allow, which beats the mode. */
ruling_t ruling_make(const rules_t *rules, const char *tool, const str_list_t *spellings,
                     decision_t by_mode);

/* Makes the verdict as strict as the ruling. `act` says what was judged, as "edit a.c" does, and
 * `grant` is the rule that would allow it. */
void ruling_apply(arena_t *arena, ruling_t ruling, const char *act, const char *grant,
                  verdict_t *verdict);

/* Gives a verdict that asks its summary, once all the rulings have been applied. */
void ruling_sum_up(arena_t *arena, const char *tool, const char *subject, verdict_t *verdict);

/* The verdict on a call that every mode leaves free, so that only a rule can ask or deny it. */
verdict_t ruling_judge_free(arena_t *arena, const rules_t *rules, const char *tool,
                            const char *subject);
