#include "actors/capability/lib/job/job_survey.h"

#include "store/project/instructions.h"

survey_t job_survey(const job_t *job)
{
    survey_t survey = {.arena = job->arena, .home = job->home, .policy = job->policy};
    survey.policy.mode = MODE_AUTO; /* as at the session's start */
    return survey;
}

instruction_list_t job_instructions(const job_t *job, const char *real)
{
    survey_t survey = job_survey(job);
    return instructions_find_for(&survey, real, &job->given, job->room);
}
