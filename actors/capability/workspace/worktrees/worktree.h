/* Makes, checks and removes a session's own worktree and branch. Each function takes a git that
 * runs in the main repository. */
#pragma once

#include "actors/capability/workspace/worktrees/unmerged.h"
#include "store/home/home.h"

/* The commit that a new worktree would start from; or NULL, and why there can be none on this
 * branch, which may be NULL. `start` is any name of a commit, or NULL for HEAD. */
const char *worktree_check(const git_t *git, const char *branch, const char *start);

/* Makes the worktree, and returns its base commit or NULL. It may be repeated until a turn has
 * run there. */
const char *worktree_make(const git_t *git, const char *session, const worktree_t *worktree);

/* Gives a git that runs in the worktree. Fails, with advice, if the worktree or the repository
 * has moved, or has something planted in it. */
int worktree_open(const git_t *git, const worktree_t *worktree, git_t *own);

/* Fails if the worktree or its branch has work that exists nowhere else, other than ignored
 * files. */
int worktree_check_merged(const git_t *git, const char *session, const worktree_t *worktree,
                          contents_t *contents);

/* Removes the worktree if worktree_check_merged passes. Files that git does not have go to the
 * trash. */
int worktree_discard(const git_t *git, const home_t *home, const char *session,
                     const worktree_t *worktree);

/* Removes the worktree, whatever is in it. The branch goes only if it was made for this
 * session. */
int worktree_remove(const git_t *git, const char *session, const worktree_t *worktree);
