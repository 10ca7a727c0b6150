/* Gives a fork's new worktree the files of a restore point of another checkout. */
#pragma once

#include "actors/capability/workspace/git/git.h"

/* `own` runs in the worktree, where no command has run. `points` is the private directory that has
 * the point, and `index` a path at which there is nothing. Appends to `left` what was beside the
 * point's files, was not ignored, and is not in it. */
int seed_apply(const git_t *own, const char *points, const char *point, const char *index,
               str_list_t *left);
