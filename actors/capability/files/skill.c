/* The tool `skill`. It looks for the skill afresh, so it also finds one that is new. */
#include "actors/capability/lib/job/job_survey.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/project/skills.h"

static skill_list_t find_all(const job_t *job)
{
    survey_t survey = job_survey(job);
    return skills_find(&survey);
}

/* Every mode leaves it free. A rule may name the skill, however the model spells it, or its file.
 */
static void judge(job_t *job, verdict_t *verdict)
{
    const policy_t *policy = &job->policy;
    if (!policy->rules.ask.count && !policy->rules.deny.count)
        return;
    const char *name = json_str(job->input, "name");
    skill_list_t skills = find_all(job);
    const skill_t *skill = skills_pick(job->arena, &skills, name);
    *verdict = ruling_judge_free(job->arena, &policy->rules, job->name, skill ? skill->name : name);
    place_t place;
    if (!skill || verdict->decision != DECISION_ALLOW ||
        policy_locate(job->arena, policy, skill->source.path, &place, &(err_t){0}) != 0)
        return;
    if (policy_path_ruling(job->arena, policy, "read", &place).rule)
        policy_judge_path(job->arena, policy, "read", &place, verdict);
}

static const char *instructions_of(const job_t *job, const skill_t *skill)
{
    arena_t *arena = job->arena;
    const char *folder = file_parent(arena, skill->source.path);
    const char *body = text_replace(arena, skill->page.body, "${CLAUDE_SKILL_DIR}", folder);
    return arena_printf(arena, "Follow the skill %s. Its files are in %s.\n\n%s", skill->name,
                        folder,
                        text_replace(arena, body, "${CLAUDE_PROJECT_DIR}", job->policy.top));
}

static const char *refusal(const job_t *job, const skill_list_t *skills, const skill_t *skill)
{
    arena_t *arena = job->arena;
    if (skill)
        return arena_printf(arena, "Only the user may start the skill %s.", skill->name);
    const char *list = skills_list(arena, skills, job->room / 2);
    return arena_printf(arena, "There is no skill %s. %s%s",
                        text_line(arena, json_str(job->input, "name"), NAME_SIZE_MAX),
                        list ? "These are the skills:\n" : "None is installed.", list ? list : "");
}

static void load(job_t *job)
{
    tool_finished_event_t *result = job->own = arena_alloc(job->arena, sizeof *result);
    skill_list_t skills = find_all(job);
    const skill_t *skill = skills_pick(job->arena, &skills, json_str(job->input, "name"));
    bool loads = skill && skill->for_model;
    result->status = loads ? RESULT_OK : RESULT_ERROR;
    result->output = loads ? instructions_of(job, skill) : refusal(job, &skills, skill);
}

static void on_loaded(void *self, job_t *job)
{
    (void)self;
    const tool_finished_event_t *result = job->own;
    if (job->cancelled)
        job_finish_with(job, RESULT_CANCELLED, "This call was cancelled.");
    else
        job_finish(job, NULL, *result);
}

static void run(void *self, job_t *job)
{
    (void)self;
    job_offload(job, load, on_loaded);
}

const tool_ops_t skill_tool = {.judge = judge, .run = run};
