/* The record of what a user trusts: a JSON file in the home's trust/ for each repository, and one
 * for their own files. docs/internals/trust.md has the format. A line may hold a token, so only its
 * digest is kept. */
#pragma once

#include "store/project/survey.h"

typedef struct {
    const char *path; /* from the top of the checkout, or absolute for the user's own */
    str_list_t lines; /* their digests */
    trusted_script_list_t scripts;
    hook_list_t guards;
} trusted_file_t;

typedef LIST_OF(trusted_file_t) trusted_file_list_t;

/* What was last trusted in one checkout. It holds for them all, and each has its own so that
 * trusting one branch's files does not lapse another's. */
typedef struct {
    const char *checkout;
    trusted_file_list_t files;
} approval_t;

typedef LIST_OF(approval_t) approval_list_t;

typedef struct {
    int64_t format;
    approval_list_t approvals; /* the latest last */
} trust_record_t;

NEVER_NULL const char *trust_record_path(const survey_t *survey, scope_t scope);

/* A record that is missing is empty, and so is one that fails. A newer format fails with ENOTSUP.
 */
int trust_record_read(arena_t *arena, const char *path, trust_record_t *record, err_t *err);

/* Takes the lock that a writer holds from its read to its write. Returns its descriptor, or -1. */
int trust_record_lock(arena_t *arena, const char *path, err_t *err);

int trust_record_write(const char *path, const approval_list_t *approvals, err_t *err);
