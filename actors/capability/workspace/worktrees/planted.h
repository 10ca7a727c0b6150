/* What a command in the sandbox may have left in a git directory, to have troupe's git run a
 * program or write a file outside. Each check fails with the way out, and passes if the sandbox is
 * off. */
#pragma once

#include "actors/capability/workspace/git/git.h"

/* A `commondir` that gives the user's checkout another config. */
int planted_check_commondir(const git_t *user);

/* Links and FIFOs where git writes, in a git directory and those of its worktrees. */
int planted_check_links(const git_t *git, const char *git_dir);

/* Filters that a repository in the worktree has, and the one around it lacks. */
int planted_check_filters(const git_t *outer, const git_t *inner);

/* A script that one of the user's filters names by a relative path, and that the session has
 * changed. Git would run the worktree's copy. `base` is the commit that it began with, or NULL. */
int planted_check_scripts(const git_t *user, const git_t *own, const char *base);
