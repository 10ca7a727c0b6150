/* Bringing a worktree session's work into the branch that its repository has checked out.
 *
 * `git commit` puts the work on the session's branch, by way of a copy of the worktree's index. The
 * merge is worked out aside, and one fast-forward then makes it so. Unlike a `git merge` in the
 * user's checkout, that leaves nothing to abort when a hook refuses or the machine fails, and needs
 * no clean index. A refusal takes the commit back, and a repeat after a crash goes on from it. */
#pragma once

#include "actors/capability/workspace/git/git.h"
#include "proto/wire/types.h"

/* Fills `into` and `commit`. The error says how much was done. With an `obstacle` the merge goes no
 * further: it succeeds only if a crash cut it after it had landed, and otherwise fails with that
 * text. */
int merge_work(const git_t *git, const session_t *session, const char *obstacle,
               merge_ended_event_t *outcome);
