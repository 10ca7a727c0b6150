/* Bringing a worktree session's work into the branch that its repository has checked out.
 *
 * `git commit` puts the work on the session's branch, by way of a copy of the worktree's index. The
 * merge is worked out aside, and one fast-forward then makes it so. Unlike a `git merge` in the
 * user's checkout, that leaves nothing to abort when a hook refuses or the machine fails, and needs
 * no clean index. A refusal takes the commit back, and a repeat after a crash goes on from it.
 *
 * A merge waits for its check, or for the session to settle a conflict, with no job running. So it
 * goes in passes, each of which starts from the top and trusts nothing of the one before: it lands
 * only if the tree that it works out is the very one that has passed the check. */
#pragma once

#include "actors/capability/workspace/git/git.h"
#include "store/home/home.h"

/* Makes one pass. Its outcome is a `merge.ended`, a `merge.staged` or a `merge.conflicted`, and the
 * error says how much was done. With an `obstacle`, or a failure in the session's operation, the
 * merge goes no further: it succeeds only if it had landed already, and otherwise fails with that
 * text, or with the failure's first line. */
int merge_work(const git_t *git, const home_t *home, const session_t *session, const char *obstacle,
               event_t *outcome);

/* Removes the checkout that a session's merge was tested in, if there is one. */
void merge_remove_trial(const git_t *git, const home_t *home, const char *session);
