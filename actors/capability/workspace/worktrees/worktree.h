/* A session's own checkout and branch. Each function takes a git on the repository that it
 * is of. */
#pragma once

#include "actors/capability/workspace/worktrees/unmerged.h"
#include "store/home/home.h"

/* The commit that a new worktree would start from; or NULL, and why there can be none on this
 * branch, which may be NULL. */
const char *worktree_check(const git_t *git, const char *branch);

/* Gives its base, or NULL. It may be repeated until a turn has run in it. */
const char *worktree_make(const git_t *git, const char *session, const worktree_t *worktree);

/* Gives a git in it. Fails, with the way out, if it or the repository is not where it was. */
int worktree_open(const git_t *git, const worktree_t *worktree, git_t *own);

/* Fails if it or its branch has work that exists nowhere else, other than ignored files. */
int worktree_check_merged(const git_t *git, const char *session, const worktree_t *worktree,
                          contents_t *contents);

/* Removes it if that check passes, and leaves in the trash each file that git does not have. */
int worktree_discard(const git_t *git, const home_t *home, const char *session,
                     const worktree_t *worktree);

/* Removes it, whatever it holds. The branch goes only if it was made for this session. */
int worktree_remove(const git_t *git, const char *session, const worktree_t *worktree);
