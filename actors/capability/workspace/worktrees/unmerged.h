/* Finding the work that exists only in a session's worktree. `git status` shows only some of it:
 * not other repositories, what is below a submodule's folder, files that the index marks as
 * unchanged, commits on no branch, or a rebase that is under way.
 * Each check fails with the place of such work, and with the way out unless that is a merge. */
#pragma once

#include "actors/capability/workspace/git/git.h"
#include "proto/wire/types.h"

/* How the error ends if a merge would bring the work home. */
#define UNMERGED "not merged"

/* What is in a worktree's folder. */
typedef struct {
    str_list_t tracked; /* the paths of the files that git could make again */
    bool has_ignored;   /* there are other files too */
} contents_t;

/* Fails if the worktree has work that no commit of its files would hold. `own` is a git in it. */
int unmerged_check_committable(const git_t *own, const worktree_t *worktree);

/* As unmerged_check_committable, but a git command may be under way in the worktree itself. */
int unmerged_check_nested(const git_t *own, const worktree_t *worktree);

/* As unmerged_check_committable, but uncommitted changes fail too. */
int unmerged_check_files(const git_t *own, const worktree_t *worktree, contents_t *contents);

/* Fails if the tip of the session's branch is on no other branch and no tag. */
int unmerged_check_branch(const git_t *git, const char *tip, const char *branch);

/* As unmerged_check_branch, for HEAD, the worktree's own refs, and each detached HEAD that a
 * checkout left behind. */
int unmerged_check_detached(const git_t *own, const char *branch);

/* Gives `git` a copy of its index, at `path`, with which it sees a change to any tracked file. */
int unmerged_copy_index(git_t *git, const char *path);
