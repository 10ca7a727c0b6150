#include "store/project/skills.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/path_rules.h"
#include "proto/policy/user_files.h"
#include "proto/session/fence.h"

#include <strings.h>
#include <sys/param.h>

enum {
    FILE_SIZE_MAX = 256 * KIB,
    TOTAL_SIZE_MAX = 32 * MIB,
    DESCRIPTION_SIZE_MAX = 1536,
    DESCRIPTION_SIZE_MIN = 60, /* less would say nothing */

    /* The list takes about 3% of the model's context. */
    TOKENS_PER_LIST_BYTE = 8,
    LIST_SIZE_MIN = 512,
    LIST_SIZE_MAX = 32 * KIB,
    LIST_SIZE_USUAL = 16 * KIB, /* if that is unknown */
};

/* Finding. */

typedef struct {
    survey_t *survey;
    path_rules_t unreadable;
    size_t size_read;
    skill_list_t skills;
} finder_t;

static const char *description_of(arena_t *arena, const page_t *page)
{
    const char *what = front_matter_description(arena, page);
    const char *when = front_matter_line(arena, page, "when_to_use");
    return text_line(arena, ARENA_CONCAT(arena, what, " ", when), DESCRIPTION_SIZE_MAX);
}

/* Whether the skill's agents/openai.yaml, which is Codex's, forbids the model to load it unasked.
 */
static bool is_explicit_only(survey_t *survey, const skill_t *skill)
{
    arena_t *arena = survey->arena;
    source_t file = {
        ARENA_CONCAT(arena, file_parent(arena, skill->source.path), "/agents/openai.yaml"),
        skill->source.scope};
    const char *text;
    page_t page;
    err_t err;
    if (!file_exists(file.path) || survey_read(survey, file, FILE_SIZE_MAX, &text, &err) != 0)
        return false;
    text = ARENA_CONCAT(arena, text_starts(text, "---") ? "" : "---\n", text, "\n---");
    return front_matter_parse(arena, text, &page, &err) == 0 &&
           !front_matter_flag(&(page_t){.fields = json_get(page.fields, "policy")},
                              "allow_implicit_invocation", true);
}

/* A value that says neither yes nor no keeps the skill from the model. */
static bool is_for_model(survey_t *survey, const skill_t *skill)
{
    const char *key = "disable-model-invocation";
    str_t name = skill->name;
    bool is_set = front_matter_line(survey->arena, &skill->page, key) != NULL;
    return !front_matter_flag(&skill->page, key, is_set) && !is_explicit_only(survey, skill) &&
           !ruling_find(&survey->policy.rules.deny, "skill", &(str_list_t)LIST_ONE(&name));
}

/* Where a project's link leads is judged when it is read. */
static int check_readable(const finder_t *self, source_t file, err_t *err)
{
    const char *rule = path_rules_find(&self->unreadable, file.path);
    if (!rule && self->unreadable.count && file.scope != SCOPE_PROJECT)
        rule = path_rules_find(&self->unreadable, survey_real_path(self->survey->arena, file.path));
    return rule ? err_set(err, "the rule %s denies reading it", rule) : 0;
}

static int load(finder_t *self, skill_t *skill, err_t *err)
{
    survey_t *survey = self->survey;
    arena_t *arena = survey->arena;
    const char *name = skill->name;
    if (!text_is_valid(name, strlen(name)) || strpbrk(name, "\t\n") ||
        !text_equal(name, text_escaped(arena, name)))
        return err_set(err, "its folder's name is not plain text; rename it");
    if (self->size_read > TOTAL_SIZE_MAX)
        return err_set(err, "the skills before it take over %d MiB; remove some",
                       TOTAL_SIZE_MAX / MIB);
    if (check_readable(self, skill->source, err) != 0 ||
        front_matter_read(survey, skill->source, FILE_SIZE_MAX, &skill->page, err) != 0)
        return -1;
    self->size_read += strlen(skill->page.body);
    skill->description = description_of(arena, &skill->page);
    if (!*skill->description && text_is_blank(skill->page.body))
        return err_set(err, "it is empty");
    skill->for_model = is_for_model(survey, skill);
    skill->for_user = front_matter_flag(&skill->page, "user-invocable", true);
    return 0;
}

static void record_unused(survey_t *survey, const skill_t *skill)
{
    static const struct {
        const char *key;
        finding_kind_t kind;
        const char *reason;
    } unused[] = {
        {"allowed-tools", FOUND_RULE, "a skill grants nothing; add `allow` rules to the settings"},
        {"disallowed-tools", FOUND_RULE, "a skill has no rules; add `deny` rules to the settings"},
        {"hooks", FOUND_HOOK, "a skill's own hooks are not run; move them to the settings"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(unused); i++)
        if (front_matter_line(survey->arena, &skill->page, unused[i].key))
            survey_record(
                survey, (finding_t){unused[i].kind,
                                    ARENA_CONCAT(survey->arena, unused[i].key, " of ", skill->name),
                                    skill->source.path, STANDING_SKIPPED, unused[i].reason});
}

static const skill_t *named(const skill_list_t *skills, const char *name)
{
    LIST_EACH (skill, skills)
        if (strcmp(skill->name, name) == 0)
            return skill;
    return NULL;
}

static void consider(finder_t *self, source_t file)
{
    arena_t *arena = self->survey->arena;
    skill_t skill = {strrchr(file_parent(arena, file.path), '/') + 1, .source = file};
    finding_t row = {FOUND_SKILL, skill.name, file.path, .standing = STANDING_SKIPPED};
    const skill_t *earlier = named(&self->skills, skill.name);
    err_t err;
    /* Installers link one copy into each agent's folder. */
    if (earlier && home_same_file(earlier->source.path, file.path))
        return;
    if (earlier)
        row.reason = ARENA_CONCAT(arena, earlier->source.path, " has the same name, and wins");
    else if (load(self, &skill, &err) != 0)
        row.reason = err.text;
    else
        row.standing = STANDING_LOADED;
    survey_record(self->survey, row);
    if (row.standing == STANDING_LOADED) {
        *LIST_PUSH(arena, &self->skills) = skill;
        record_unused(self->survey, &skill);
    }
}

/* A worktree lacks the skills that git ignores, so after its own come those of the main checkout.
 */
static source_list_t folders_of(survey_t *survey)
{
    const policy_t *policy = &survey->policy;
    source_list_t all = survey_locate(survey, user_skills_in_project, user_skills_in_home);
    if (!policy->worktree || text_equal(policy->root, policy->top))
        return all;
    survey_t origin = *survey;
    origin.policy.top = policy->root;
    origin.policy.workspace =
        text_replace(survey->arena, policy->workspace, policy->top, policy->root);
    source_list_t rest = survey_locate(&origin, user_skills_in_project, user_skills_in_home);
    while (all.count && all.items[all.count - 1].scope != SCOPE_PROJECT)
        all.count--;
    LIST_PUSH_ALL(survey->arena, &all, &rest);
    return all;
}

skill_list_t skills_find(survey_t *survey)
{
    const policy_t *policy = &survey->policy;
    source_list_t folders = folders_of(survey);
    finder_t self = {.survey = survey};
    if (folders.count)
        self.unreadable = path_rules_make(survey->arena, policy, &policy->rules.deny, "read", true);
    LIST_EACH (folder, &folders) {
        source_list_t files = survey_files(survey, FOUND_SKILL, *folder, SKILL_FILE);
        LIST_EACH (file, &files)
            consider(&self, *file);
    }
    return self.skills;
}

const skill_t *skills_pick(arena_t *arena, const skill_list_t *skills, const char *name)
{
    const char *colon = strrchr(name, ':');
    if (!named(skills, name))
        name = colon ? colon + 1 : name + strspn(name, "/$");
    const skill_t *exact = named(skills, name);
    if (exact)
        return exact;
    LIST_EACH (skill, skills) {
        const char *title = front_matter_line(arena, &skill->page, "name");
        if (strcasecmp(skill->name, name) == 0 || (title && strcasecmp(title, name) == 0))
            return skill;
    }
    return NULL;
}

/* Listing. */

static size_t size_when_cut(const skill_list_t *skills, size_t each_max)
{
    size_t size = 0;
    LIST_EACH (skill, skills)
        if (skill->for_model)
            size += strlen("- : \n") + strlen(skill->name) + strnlen(skill->description, each_max);
    return size;
}

/* The longest descriptions are cut first. Then the last skills lose theirs, and then their names.
 */
const char *skills_list(arena_t *arena, const skill_list_t *skills, size_t size_max)
{
    size_t each_max = DESCRIPTION_SIZE_MAX;
    while (each_max > DESCRIPTION_SIZE_MIN && size_when_cut(skills, each_max) > size_max)
        each_max = MAX(each_max * 15 / 16, DESCRIPTION_SIZE_MIN);
    size_t spare = size_max - MIN(size_max, size_when_cut(skills, 0));
    size_t omitted_count = 0;
    buf_t list = {0};
    LIST_EACH (skill, skills) {
        if (!skill->for_model)
            continue;
        if (omitted_count || list.size + strlen("- \n") + strlen(skill->name) > size_max) {
            omitted_count++;
            continue;
        }
        const char *description = text_line(arena, skill->description, each_max);
        bool fits = *description && strlen(description) <= spare;
        spare -= fits ? strlen(description) : 0;
        buf_printf(&list, "- %s%s%s\n", skill->name, fits ? ": " : "", fits ? description : "");
    }
    if (omitted_count)
        buf_printf(&list, "[%zu more are left out for room.]\n", omitted_count);
    return list.size ? buf_finish(&list, arena) : NULL;
}

const char *skills_overview(survey_t *survey, const skill_list_t *skills)
{
    int64_t share = survey->context > 0 ? survey->context / TOKENS_PER_LIST_BYTE : LIST_SIZE_USUAL;
    const char *list =
        skills_list(survey->arena, skills, (size_t)MIN(MAX(share, LIST_SIZE_MIN), LIST_SIZE_MAX));
    if (!list)
        return NULL;
    return ARENA_CONCAT(survey->arena,
                        "Skills are instructions for particular jobs. If one of these fits your "
                        "job, load it with the skill tool before you start:\n",
                        fence_escape(survey->arena, list));
}
