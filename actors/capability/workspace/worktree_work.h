/* The jobs on a session's worktree. Each may have been begun, or done, by an instance that died. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

/* For the log. Each fills in what it has to say in job->event. */
int work_make_worktree(git_job_t *job);
int work_merge(git_job_t *job);

/* For clients. Each fills job->reply, unless it is `done`. */
int work_check_worktree(git_job_t *job);
int work_check_merged(git_job_t *job);
