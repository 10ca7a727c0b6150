#include "store/project/commands.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/project/trust.h"

#include <strings.h>

#define SKILL_FOLDER "CLAUDE_SKILL_DIR"

enum { FILE_SIZE_MAX = 256 * KIB, DESCRIPTION_SIZE_MAX = 200 };

/* The names of the interactive session's own commands. No file may take one in any client, so that
 * a name means the same everywhere. */
static bool is_reserved(const char *name)
{
    static const char *const names[] = {"help",    "model", "effort", "mode",    "diff", "undo",
                                        "compact", "tasks", "new",    "resume",  "quit", "exit",
                                        "context", "cost",  "mcp",    "thoughts"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

static const slash_command_t *find(const slash_command_list_t *all, const char *name)
{
    LIST_EACH (command, all)
        if (text_equal(command->name, name))
            return command;
    return NULL;
}

const slash_command_t *slash_commands_pick(arena_t *arena, const slash_command_list_t *all,
                                           const char *name)
{
    const slash_command_t *found = find(all, text_replace(arena, name, "/", ":"));
    if (found || is_reserved(name))
        return found;
    const char *end = ARENA_CONCAT(arena, ":", name);
    size_t count = 0;
    LIST_EACH (command, all)
        if ((text_ends(command->name, end) || text_equal(command->alias, name)) && !count++)
            found = command;
    return count == 1 ? found : NULL;
}

/* Why a command cannot have this name, or NULL. */
static const char *name_fault(arena_t *arena, const slash_command_list_t *all, const char *name)
{
    if (strpbrk(name, " \t\n") || !text_is_valid(name, strlen(name)) ||
        !text_equal(name, text_escaped(arena, name)))
        return "its name cannot be typed as one word; rename it";
    if (is_reserved(name))
        return arena_printf(arena, "troupe has a /%s of its own; rename it", name);
    const slash_command_t *other = find(all, name);
    return other ? arena_printf(arena, "%s has the same name, and wins", other->source.path) : NULL;
}

static slash_command_t command_of(survey_t *survey, const char *name, source_t source,
                                  const page_t *page)
{
    static const char *const ignored[] = {"model",    "agent",   "context",
                                          "subagent", "subtask", "disallowed-tools"};
    arena_t *arena = survey->arena;
    slash_command_t self = {
        .name = name,
        .description =
            text_line(arena, front_matter_description(arena, page), DESCRIPTION_SIZE_MAX),
        .hint = front_matter_line(arena, page, "argument-hint"),
        .source = source,
        .template = {page->body, .names = front_matter_list(arena, page, "arguments")},
    };
    *LIST_PUSH(arena, &self.template.variables) =
        ARENA_CONCAT(arena, SKILL_FOLDER "=", file_parent(arena, source.path));
    for (size_t i = 0; i < ARRAY_COUNT(ignored); i++)
        if (json_get(page->fields, ignored[i]))
            *LIST_PUSH(arena, &self.ignored) = ignored[i];
    return self;
}

/* Sets `may_run`, and gives why it is false, or NULL. */
static const char *ask_trust(survey_t *survey, slash_command_t *command)
{
    arena_t *arena = survey->arena;
    const char *body = command->template.body;
    grant_t grant = {.source = command->source};
    if (!strstr(body, "!`") && !strstr(body, "!\n"))
        return NULL;
    template_part_list_t parts = template_fill(arena, &command->template, "");
    LIST_EACH (part, &parts) {
        if (!part->line)
            continue;
        *LIST_PUSH(arena, &grant.lines) =
            arena_printf(arena, "/%s runs: %s", command->name, part->line);
        *LIST_PUSH(arena, &grant.commands) = text_replace(arena, part->line, "${" SKILL_FOLDER "}",
                                                          file_parent(arena, grant.source.path));
    }
    if (!grant.lines.count)
        return NULL;
    command->may_run = trust_admits(survey, &grant);
    return command->may_run ? NULL
                            : ARENA_CONCAT(arena, "its text loads, but its !`…` is not run: ",
                                           trust_reason(survey, grant.source));
}

/* A skill has a row of its own, so it gets one here only for what keeps it from being a command. */
static void add_skill(survey_t *survey, const skill_t *skill, slash_command_list_t *all)
{
    finding_t row = {FOUND_COMMAND, skill->name, skill->source.path, STANDING_SKIPPED,
                     name_fault(survey->arena, all, skill->name)};
    if (!row.reason) {
        slash_command_t command = command_of(survey, skill->name, skill->source, &skill->page);
        command.is_skill = true;
        command.alias = front_matter_line(survey->arena, &skill->page, "name");
        row.standing = STANDING_UNTRUSTED;
        row.reason = ask_trust(survey, &command);
        *LIST_PUSH(survey->arena, all) = command;
    }
    if (row.reason)
        survey_record(survey, row);
}

static int read_page(survey_t *survey, source_t file, page_t *page, err_t *err)
{
    if (front_matter_read(survey, file, FILE_SIZE_MAX, page, err) != 0)
        return -1;
    return text_is_blank(page->body) ? err_set(err, "it has no text to send; write some") : 0;
}

static void add_file(survey_t *survey, source_t folder, source_t file, slash_command_list_t *all)
{
    arena_t *arena = survey->arena;
    char *name = text_replace(arena, file_below(folder.path, file.path), "/", ":");
    name[strlen(name) - strlen(".md")] = '\0';
    finding_t row = {FOUND_COMMAND, name, file.path, STANDING_SKIPPED,
                     name_fault(arena, all, name)};
    page_t page = {.body = ""};
    err_t err;
    if (!row.reason && read_page(survey, file, &page, &err) != 0)
        row.reason = arena_strdup(arena, err.text);
    if (!row.reason) {
        slash_command_t command = command_of(survey, name, file, &page);
        command.template.last_takes_rest = text_ends(file_parent(arena, folder.path), "opencode");
        row.reason = ask_trust(survey, &command);
        row.standing = row.reason ? STANDING_UNTRUSTED : STANDING_LOADED;
        *LIST_PUSH(arena, all) = command;
    }
    survey_record(survey, row);
}

slash_command_list_t slash_commands_find(survey_t *survey, const skill_list_t *skills)
{
    static const char *const in_project[] = {".claude/commands", ".opencode/commands",
                                             ".opencode/command", NULL};
    static const char *const in_home[] = {".claude/commands", ".config/opencode/commands",
                                          ".config/opencode/command", NULL};
    slash_command_list_t all = {0};
    LIST_EACH (skill, skills)
        if (skill->for_user)
            add_skill(survey, skill, &all);
    source_list_t folders = survey_locate(survey, in_project, in_home);
    LIST_EACH (folder, &folders) {
        source_list_t files = survey_files(survey, FOUND_COMMAND, *folder, "*.md");
        LIST_EACH (file, &files)
            add_file(survey, *folder, *file, &all);
    }
    return all;
}
