/* What the user has allowed a repository, or their own folders of other agents, to run and grant.
 */
#pragma once

#include "store/project/survey.h"

/* All that one file would run or grant. */
typedef struct {
    source_t source;
    str_list_t lines;    /* as the user is shown it; a change to any ends the trust */
    str_list_t commands; /* the command lines among it, whose scripts are covered too */
    hook_list_t guards;  /* its PreToolUse hooks */
} grant_t;

/* Whether the user trusts the grant as it is now. Either way `troupe trust` will show it. */
bool trust_admits(survey_t *survey, const grant_t *grant);

/* Why it is not admitted, and the way out: a finding's reason. */
NEVER_NULL const char *trust_reason(survey_t *survey, source_t source);

/* The files of the checkout that a command line names, as they are now. */
trusted_script_list_t trust_scripts(survey_t *survey, const char *command);

/* The first of these that differs in the checkout at `top`, or NULL. */
const char *trust_changed_script(arena_t *arena, const char *top,
                                 const trusted_script_list_t *scripts);

/* A server may start long after its prompt, and in a worktree. So trust_seal_server gives it the
 * digests of the scripts in its `command`. Whoever starts it in `cwd` calls trust_broken_seal,
 * which returns the first script that differs, or NULL. */
void trust_seal_server(survey_t *survey, const char *command, server_t *server);
const char *trust_broken_seal(arena_t *arena, const server_t *server, const char *cwd);

/* The guards that were trusted in files which have changed or gone since. Call it once every file
 * of settings has been through trust_admits. */
hook_list_t trust_lapsed_guards(survey_t *survey);

/* Notes restrictions that a command has taken out of a project's file, and that are in force from
 * this copy (see trust/held.h). Giving trust lets them go. */
void trust_holds(survey_t *survey, const char *path, const char *copy, const str_list_t *rules);

/* What to tell the user, in one notice, of all that trust has left out so far; or NULL. */
const char *trust_notice(survey_t *survey);
const char *trust_scope_notice(survey_t *survey, scope_t scope);

/* A line or a script of a grant. */
typedef struct {
    const char *text;
    bool is_new;     /* it is not as it was trusted */
    bool is_missing; /* a script that does not exist */
} trust_item_t;

typedef LIST_OF(trust_item_t) trust_item_list_t;

/* A file as the user is to judge it. One that grants nothing any more has no lines. */
typedef struct {
    const char *path;
    bool admitted;
    bool was_trusted; /* in some form */
    bool runs;        /* it has commands */
    bool is_held;     /* the lines are restrictions that the file no longer has */
    trust_item_list_t lines;
    trust_item_list_t scripts;
    size_t lost_count; /* of lines that were trusted and are no longer there */
} trust_review_t;

typedef LIST_OF(trust_review_t) trust_review_list_t;

/* The files of this scope that have been through trust_admits, and those that have lapsed. */
trust_review_list_t trust_review(survey_t *survey, scope_t scope);

/* Masks the keys in what trust_review will give. */
void trust_redact(survey_t *survey, const secrets_t *secrets);

/* Why the record of this scope cannot be used, or NULL. */
const char *trust_fault(survey_t *survey, scope_t scope);

/* Trusts what trust_review gives, whatever the files hold by now. */
int trust_give(survey_t *survey, scope_t scope, err_t *err);

/* Takes back all trust in the repository with its worktrees, or in the user's own files. */
int trust_revoke(survey_t *survey, scope_t scope, err_t *err);

/* Whether the user has been asked about just what trust_review gives; and a note that they have. */
bool trust_was_offered(survey_t *survey, scope_t scope);
int trust_note_offer(survey_t *survey, scope_t scope, err_t *err);
