/* What the git jobs do with restore points and worktrees. Each function can be repeated, since
 * an instance that died may have begun or finished it. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

/* Steps that the log asks for. Each puts its outcome in job->event. */
int work_save(git_job_t *job);
int work_record(git_job_t *job);
int work_rewind(git_job_t *job);
int work_merge(git_job_t *job);

/* Requests of clients. Each fills job->reply, unless the reply is a plain `done`. */
int work_diff(git_job_t *job);
int work_check_merged(git_job_t *job);

/* Tells the git of a job that has a session what that session's commands can write. `sandbox` is
 * NULL where the prompt's settings are not at hand. */
void work_distrust(git_job_t *job, const sandbox_t *sandbox);
