/* How the rules and the mode decide one thing: a path, or one command of a line. */
#pragma once

#include "actors/capability/lib/policy/policy.h"

typedef struct {
    decision_t decision;
    const char *rule; /* the deny or ask rule that decided, if one did */
    const char *why;  /* it is asked, if neither a rule nor the mode is the cause */
    bool every_time;  /* no rule asks for it, and yet none can allow it */
} ruling_t;

/* The first of the rules that matches any of these spellings of one subject, or NULL. */
const char *ruling_find(const str_list_t *rules, const char *tool, const str_list_t *spellings);

/* Deny beats ask, which beats allow, which beats the mode. */
ruling_t ruling_make(const policy_t *policy, const char *tool, const str_list_t *spellings,
                     decision_t by_mode);

ruling_t ruling_on_path(arena_t *arena, const policy_t *policy, const char *tool,
                        const place_t *place);

/* The rule that `always` adds for a path. */
NEVER_NULL const char *ruling_path_grant(arena_t *arena, const policy_t *policy, const char *tool,
                                         const place_t *place);

/* Makes the verdict as strict as the ruling. `act` says what was judged, as "edit a.c" does, and
 * `grant` is the rule that would allow it. */
void ruling_apply(arena_t *arena, ruling_t ruling, const char *act, const char *grant,
                  verdict_t *verdict);

/* Gives a verdict that asks its summary, once all the rulings have been applied. */
void ruling_sum_up(arena_t *arena, const char *tool, const char *subject, verdict_t *verdict);
