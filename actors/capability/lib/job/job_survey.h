/* What a call can learn of its project: the survey through which skills and instructions are
 * found. */
#pragma once

#include "actors/capability/lib/job/capability.h"
#include "store/project/survey.h"

survey_t job_survey(const job_t *job);

/* The instructions that the model lacks for work at this real path. It reads their files. */
instruction_list_t job_instructions(const job_t *job, const char *real);
