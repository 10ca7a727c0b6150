/* What the user has allowed a repository, or their own folders of other agents, to run and grant.
 */
#pragma once

#include "store/project/survey.h"

/* All that one file would run or grant. */
typedef struct {
    source_t source;
    str_list_t lines;    /* exactly that, for a person; a change to any lapses the trust */
    str_list_t commands; /* the command lines among it, whose scripts are covered too */
    hook_list_t guards;  /* its PreToolUse hooks */
} grant_t;

/* Whether the user trusts it as it is now. Either way `troupe trust` will show it. */
bool trust_admits(survey_t *survey, const grant_t *grant);

/* Why it is not admitted, and the way out: a finding's reason. */
NEVER_NULL const char *trust_reason(survey_t *survey, source_t source);

/* The files of the checkout that a command line names, as they are now. */
hook_script_list_t trust_scripts(survey_t *survey, const char *command);

/* The first of these that differs in the checkout at `top`, or NULL. */
const char *trust_changed_script(arena_t *arena, const char *top,
                                 const hook_script_list_t *scripts);

/* The guards that were trusted in files which have changed or gone since. Call it once every file
 * of settings has been through trust_admits. */
hook_list_t trust_lapsed_guards(survey_t *survey);
