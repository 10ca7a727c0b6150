/* What jobs do. Each may have been begun, or done, by an instance that died. */
#pragma once

#include "actors/capability/workspace/git_job.h"

/* For the log. Each fills in what it has to say in job->event. */
int work_save(git_job_t *job);
int work_rewind(git_job_t *job);

/* For clients. Each fills job->reply, unless it is `done`. */
int work_diff(git_job_t *job);
