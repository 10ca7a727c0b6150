/* What `merge --squash` has brought home. Git keeps no link from a squashed commit to the commits
 * that it stands for, so a ref of troupe's does. It is written before the commit reaches any
 * branch, and counts only where that commit is. `branch` is always the name of a session's. */
#pragma once

#include "actors/capability/workspace/git/git.h"

/* Notes that `commit` has all the changes of `tip`. */
int squash_note(const git_t *git, const char *branch, const char *commit, const char *tip);

/* What to use in place of `target` to find a merge base with the branch: a commit with the target's
 * files, whose history also has what was squashed into it. That is `target` itself if nothing was.
 * NULL if git fails. */
const char *squash_view(const git_t *git, const char *branch, const char *target);

/* The branch's commits that were squashed into a commit of another branch or of a tag. */
str_list_t squash_kept_tips(const git_t *git, const char *branch);

void squash_forget(const git_t *git, const char *branch);
