/* The jobs on restore points. Each may have been begun, or done, by an instance that died. */
#pragma once

#include "actors/capability/workspace/git/git_job.h"

/* For the log. Each fills in what it has to say in job->event. */
int work_save(git_job_t *job);
int work_record(git_job_t *job);
int work_rewind(git_job_t *job);

/* For a client. It fills job->reply. */
int work_diff(git_job_t *job);
