#include "store/project/instructions.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/session/given.h"
#include "store/project/briefing.h"
#include "store/project/front_matter.h"
#include "store/project/path_globs.h"

#include <errno.h>
#include <sys/stat.h>

enum { TOTAL_SIZE_MAX = 256 * KIB, ENTRY_COUNT_MAX = 20000 };

/* A file of .claude/rules. */
typedef struct {
    document_t document;
    const char *paths; /* NULL if it holds for all */
} rule_file_t;

typedef LIST_OF(rule_file_t) rule_file_list_t;

static const char *path_in(arena_t *arena, const char *folder, const char *name)
{
    return ARENA_CONCAT(arena, folder, text_ends(folder, "/") ? "" : "/", name);
}

static bool is_there(const char *path)
{
    return lstat(path, &(struct stat){0}) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

/* Whether a session starts with this folder's files. */
static bool is_above(const briefing_t *self, const char *folder)
{
    return file_below(folder, self->survey->policy.workspace);
}

/* The folders from the top of the checkout down to this one. */
static str_list_t folders_to(const survey_t *survey, const char *folder)
{
    const char *top = survey->policy.top;
    str_list_t folders = {0};
    if (strlen(folder) > strlen(top))
        folders = folders_to(survey, file_parent(survey->arena, folder));
    *LIST_PUSH(survey->arena, &folders) = folder;
    return folders;
}

/* Adds the first of these files that can be used. The others are other programs' names for the same
 * thing. An empty one counts, unless it is in another program's folder. */
static void add_first(briefing_t *self, const source_t *sources, size_t count, bool obeys_rules)
{
    document_t first = {0}, document;
    for (const source_t *source = sources; source < sources + count; source++) {
        if (!is_there(source->path))
            continue;
        if (first.text) {
            if (!home_same_file(first.real, source->path))
                briefing_skip(self, source->path,
                              ARENA_CONCAT(self->survey->arena, first.source.path,
                                           " is read in its place; import it there to have both"),
                              false);
        } else if (briefing_read(self, *source, obeys_rules, &document) == 0) {
            briefing_add(self, document);
            if (source->scope != SCOPE_USER || !text_is_blank(document.text))
                first = document;
        }
    }
}

/* A rule's `paths`, with commas between them. A list is no YAML if a pattern in it starts with an
 * unquoted star, and then comes as the text that it was written in. */
static const char *paths_of(arena_t *arena, const page_t *page)
{
    if (json_is(json_get(page->fields, "paths"), json_type_array)) {
        str_list_t paths = front_matter_list(arena, page, "paths");
        return paths.count ? str_list_join(&paths, ", ", arena) : NULL;
    }
    const char *line = front_matter_line(arena, page, "paths");
    if (!line)
        return NULL;
    if (text_starts(line, "- "))
        line = text_replace(arena, line + strlen("- "), " - ", ", ");
    else if (text_starts(line, "[") && text_ends(line, "]"))
        line = arena_copy(arena, line + 1, strlen(line) - 2);
    return text_replace(arena, text_replace(arena, line, "\"", ""), "'", "");
}

/* The text of a rule always loads, so front matter that cannot be parsed is taken for part of it.
 */
static rule_file_t rule_of(arena_t *arena, document_t document)
{
    page_t page;
    if (front_matter_parse(arena, document.text, &page, &(err_t){0}) != 0)
        return (rule_file_t){document, NULL};
    document.text = page.body;
    return (rule_file_t){document, paths_of(arena, &page)};
}

static rule_file_list_t rules_in(briefing_t *self, source_t folder)
{
    arena_t *arena = self->survey->arena;
    rule_file_list_t rules = {0};
    source_t rules_folder = {briefing_or_origin(self, path_in(arena, folder.path, ".claude/rules")),
                             folder.scope};
    if (!is_there(rules_folder.path))
        return rules;
    bool obeys_rules = folder.scope == SCOPE_PROJECT && !is_above(self, folder.path);
    source_list_t files = survey_files(self->survey, FOUND_INSTRUCTIONS, rules_folder, "*.md");
    LIST_EACH (file, &files) {
        document_t document;
        if (briefing_read(self, *file, obeys_rules, &document) == 0)
            *LIST_PUSH(arena, &rules) = rule_of(arena, document);
    }
    return rules;
}

/* Adds the rules that have no `paths`, and leaves the others in `later`. */
static void add_rules(briefing_t *self, source_t folder, rule_file_list_t *later)
{
    rule_file_list_t rules = rules_in(self, folder);
    LIST_EACH (rule, &rules)
        if (rule->paths)
            *LIST_PUSH(self->survey->arena, later) = *rule;
        else
            briefing_add(self, rule->document);
}

static const char *user_home(const briefing_t *self)
{
    const char *home = self->survey->policy.home;
    return home && *home == '/' ? home : NULL;
}

static void add_users(briefing_t *self, rule_file_list_t *later)
{
    static const char *const others[] = {".claude/CLAUDE.md", ".codex/AGENTS.md",
                                         ".config/opencode/AGENTS.md"};
    const survey_t *survey = self->survey;
    arena_t *arena = survey->arena;
    const char *config = home_client_config(arena, survey->home, &survey->policy.env);
    const char *home = user_home(self);
    source_list_t files = {0};
    *LIST_PUSH(arena, &files) =
        (source_t){path_in(arena, file_parent(arena, config), "AGENTS.md"), SCOPE_CONFIG};
    for (size_t i = 0; home && i < ARRAY_COUNT(others); i++)
        *LIST_PUSH(arena, &files) = (source_t){path_in(arena, home, others[i]), SCOPE_USER};
    add_first(self, files.items, files.count, false);
    if (home)
        add_rules(self, (source_t){home, SCOPE_USER}, later);
}

static void add_folder(briefing_t *self, const char *folder, rule_file_list_t *later)
{
    arena_t *arena = self->survey->arena;
    bool obeys_rules = !is_above(self, folder);
    const source_t names[] = {{path_in(arena, folder, "AGENTS.md"), SCOPE_PROJECT},
                              {path_in(arena, folder, "CLAUDE.md"), SCOPE_PROJECT}};
    add_first(self, names, ARRAY_COUNT(names), obeys_rules);
    /* In the user's home, .claude is the user's. */
    if (!user_home(self) || !home_same_file(folder, user_home(self))) {
        const char *dotted = briefing_or_origin(self, path_in(arena, folder, ".claude/CLAUDE.md"));
        add_first(self, &(source_t){dotted, SCOPE_PROJECT}, 1, obeys_rules);
        add_rules(self, (source_t){folder, SCOPE_PROJECT}, later);
    }
    const char *local = briefing_or_origin(self, path_in(arena, folder, "CLAUDE.local.md"));
    add_first(self, &(source_t){local, SCOPE_PROJECT}, 1, true);
}

static void list_later(briefing_t *self, const rule_file_list_t *later)
{
    LIST_EACH (rule, later) {
        self->when = ARENA_CONCAT(self->survey->arena, "once the model works on ", rule->paths);
        briefing_add(self, rule->document);
    }
}

instructions_t instructions_find(survey_t *survey)
{
    briefing_t self = {.survey = survey};
    rule_file_list_t later = {0};
    add_users(&self, &later);
    str_list_t folders = folders_to(survey, survey->policy.workspace);
    LIST_EACH (folder, &folders)
        add_folder(&self, *folder, &later);
    list_later(&self, &later);

    instructions_t found = {.files = briefing_finish(&self, TOTAL_SIZE_MAX)};
    LIST_EACH (fault, &self.faults)
        *LIST_PUSH(survey->arena, &found.notices) =
            ARENA_CONCAT(survey->arena, "The model goes without ", fault->text);
    return found;
}

/* Other people's packages do not speak for the project. */
static bool is_foreign(const char *folder)
{
    return text_ends(folder, "/node_modules") || text_ends(folder, "/site-packages") ||
           text_ends(folder, "/.git");
}

void instructions_find_below(survey_t *survey)
{
    arena_t *arena = survey->arena;
    briefing_t self = {.survey = survey};
    rule_file_list_t later = {0};
    str_list_t folders = {0};
    *LIST_PUSH(arena, &folders) = survey->policy.top;
    for (size_t i = 0, entry_count = 0; i < folders.count; i++) {
        const char *folder = folders.items[i];
        if (entry_count > ENTRY_COUNT_MAX) {
            briefing_skip(&self, folder,
                          "the list ends at this folder, though a session gets the instructions of "
                          "any in which it works",
                          false);
            break;
        }
        self.when = ARENA_CONCAT(arena, "once the model works in ", folder);
        if (!is_above(&self, folder))
            add_folder(&self, folder, &later);
        str_list_t names = file_list(arena, folder);
        LIST_EACH (name, &names) {
            const char *path = path_in(arena, folder, *name);
            struct stat info;
            if (entry_count++ < ENTRY_COUNT_MAX && !is_foreign(path) && lstat(path, &info) == 0 &&
                S_ISDIR(info.st_mode))
                *LIST_PUSH(arena, &folders) = path;
        }
    }
    list_later(&self, &later);
    briefing_finish(&self, 0);
}

static void add_matching(briefing_t *self, const rule_file_list_t *rules, const char *path)
{
    LIST_EACH (rule, rules)
        if (rule->paths && path_globs_match(self->survey->arena, rule->paths, path))
            briefing_add(self, rule->document);
}

/* For a folder that was read at the session's start. Its faults were reported then, and are dropped
 * here. */
static void add_matching_in(briefing_t *self, source_t folder, const char *path)
{
    rule_file_list_t rules = rules_in(&(briefing_t){.survey = self->survey}, folder);
    add_matching(self, &rules, path);
}

instruction_list_t instructions_find_for(survey_t *survey, const char *real,
                                         const str_list_t *given, size_t size_max)
{
    arena_t *arena = survey->arena;
    const char *below = file_below(survey->policy.top, real);
    if (!below)
        return (instruction_list_t){0};
    briefing_t self = {survey, .given = *given};
    *LIST_PUSH(arena, &self.met) = real; /* the model needs no second copy of it */
    if (user_home(&self))
        add_matching_in(&self, (source_t){user_home(&self), SCOPE_USER}, below);
    bool is_folder = file_exists(ARENA_CONCAT(arena, real, "/"));
    str_list_t folders = folders_to(survey, is_folder ? real : file_parent(arena, real));
    LIST_EACH (folder, &folders) {
        rule_file_list_t rules = {0};
        if (is_above(&self, *folder))
            add_matching_in(&self, (source_t){*folder, SCOPE_PROJECT}, file_below(*folder, real));
        else if (is_foreign(*folder))
            break;
        else
            add_folder(&self, *folder, &rules);
        add_matching(&self, &rules, file_below(*folder, real));
    }

    instruction_list_t files = briefing_finish(&self, size_max);
    LIST_EACH (fault, &self.faults)
        if (!given_includes(arena, given, fault->source))
            *LIST_PUSH(arena, &files) = (instruction_t){
                fault->source, ARENA_CONCAT(arena, "You go without ", fault->text, "\n")};
    return files;
}
