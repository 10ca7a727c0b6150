/* A session's own checkout and branch. Each function takes a git on the repository that it
 * is of. */
#pragma once

#include "actors/capability/workspace/git.h"
#include "proto/types.h"

/* The commit that a new worktree would start from; or NULL, and why there can be none on this
 * branch, which may be NULL. */
const char *worktree_check(const git_t *git, const char *branch);

/* Gives its base, or NULL. It may be repeated until a turn has run in it. */
const char *worktree_make(const git_t *git, const char *session, const worktree_t *worktree);

/* Fails if it has changes that are not committed, or commits that no other branch or tag has. */
int worktree_check_merged(const git_t *git, const char *session, const worktree_t *worktree);

/* Whatever it holds. The branch goes only if it was made for this session. */
int worktree_remove(const git_t *git, const char *session, const worktree_t *worktree);
