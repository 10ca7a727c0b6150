/* Gives a new checkout what `git worktree add` leaves out: its submodules, and the ignored files
 * that .worktreeinclude names. A model may have written the checkout's tree, so that decides only
 * which commit each submodule is at. What is copied, and from where, is read from the user's own
 * checkout and config. */
#pragma once

#include "actors/capability/workspace/git/git.h"

#define INCLUDES ".worktreeinclude"

/* `user` runs in the user's checkout, and `folder` is the top of a linked worktree of the same
 * repository, with its index and its files. What cannot be filled is left out, and explained in
 * `notes`. After a failure or a crash, remove the checkout and make it again. */
int fill_checkout(const git_t *user, const char *folder, str_list_t *notes);

/* The files of the user's checkout that .worktreeinclude names and git ignores. */
int fill_list_included(const git_t *user, str_list_t *names);

/* The second half of fill_checkout: copies those, if the new checkout ignores them too and they are
 * not `user->hidden`. */
int fill_included(const git_t *user, const char *folder, str_list_t *notes);
