/* The jobs that come before a session's work in a worktree. Each can be repeated. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

/* A file in the private folder of a fork's worktree, which says that it has been made. Making it
 * again would replace its files, so the mark must last as long as the worktree does. */
#define SEEDED_MARK "seeded"

/* Answers `check_worktree`. */
int new_worktree_check(git_job_t *job);

/* Makes the worktree and fills it: with a fork's files, submodules and included files. It puts the
 * base in job->event, and what it had to leave out in job->notes. */
int new_worktree_make(git_job_t *job);
