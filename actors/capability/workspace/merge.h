/* Bringing a worktree session's work into the branch that its repository has checked out. */
#pragma once

#include "actors/capability/workspace/git.h"
#include "proto/types.h"

/* Fills `into` and `commit`. The merge is worked out aside, in a private `index`, and one
 * fast-forward then makes it so: a failure changes nothing, and a repeat after a crash finds the
 * same commits. */
int merge_work(const git_t *git, const session_t *session, const char *index,
               merge_ended_event_t *outcome);
