/* The jobs that come before a session's work in a worktree. Each can be repeated. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

/* Answers `check_worktree`. */
int new_worktree_check(git_job_t *job);

/* Makes the worktree and fills it: with a fork's files, submodules and included files. It puts the
 * base in job->event, and what it had to leave out in job->notes. */
int new_worktree_make(git_job_t *job);
