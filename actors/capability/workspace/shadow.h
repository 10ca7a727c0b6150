/* A private git directory over a checkout. It shares the repository's objects and its rules on what
 * to ignore, and nothing else: so the user's index is left alone, and no attribute, filter or
 * setting comes between a file's bytes and its blob. It is only a cache, and can be removed. */
#pragma once

#include "actors/capability/workspace/git.h"

typedef struct {
    git_t user; /* on the repository itself */
    git_t git;  /* on the private directory */
    const char *folder;
    const char *stamp; /* changes with the user's index, and with the rules outside the checkout */
} shadow_t;

/* The caller holds the folder's lock. */
int shadow_open(shadow_t *self, const git_t *user, const char *folder);

/* A path in its folder, with nothing left there of an earlier use. */
NEVER_NULL const char *shadow_fresh(const shadow_t *self, const char *name);

/* The id of a restore point of the files as they are, or NULL. It lasts only if a ref names it. */
const char *shadow_snapshot(const shadow_t *self);

/* Gives the point a ref of this session's: under this name, or with NULL under its own id. */
int shadow_keep(const shadow_t *self, const char *session, const char *name, const char *point);
