#include "store/project/kinds.h"

#include "proto/base/text.h"
#include "proto/session/kinds/agent_kind.h"
#include "proto/session/rule.h"
#include "proto/session/tools.h"
#include "proto/wire/limits.h"
#include "store/config/settings.h"
#include "store/project/front_matter.h"

#include <json-c/linkhash.h>
#include <strings.h>
#include <sys/param.h>

enum {
    KIND_COUNT_MAX = 256,
    RIGHT_COUNT_MAX = 128, /* tools and rules of one kind */
    FILE_SIZE_MAX = 64 * KIB,
    KIND_NAME_SIZE_MAX = 64,
    DESCRIPTION_SIZE_MAX = 600,
    DESCRIPTION_SIZE_MIN = 30,
    OVERVIEW_SIZE_MAX = 16 * KIB,
};

/* Rights. Both formats come down to statements that a tool, or some calls of it, are allowed, asked
 * or denied. "Allowed" only keeps a tool: whether a call is free is for the parent's rules. */

typedef struct {
    arena_t *arena;
    agent_kind_t *kind;
    bool is_opencode;  /* the statement at hand is in opencode's words */
    str_list_t partly; /* tools that are allowed for some calls only */
} rights_t;

/* opencode has SERVER_TOOL for an MCP tool, where any underscore may be the one that ends the
 * server's name. */
static const char *mcp_pattern(const rights_t *self, char *name)
{
    for (char *at = name; *at; at++)
        if (!strchr(TOOL_NAME_BYTES "*", *at))
            *at = '_';
    if (text_starts(name, TOOL_MCP_PREFIX)) {
        bool is_server = !strstr(name + strlen(TOOL_MCP_PREFIX), "__") && !strchr(name, '*');
        return is_server ? ARENA_CONCAT(self->arena, name, "__*") : name;
    }
    if (!self->is_opencode || !strpbrk(name, "_*"))
        return NULL;
    return ARENA_CONCAT(self->arena, TOOL_MCP_PREFIX, text_replace(self->arena, name, "_", "_*"));
}

/* troupe's tools for a name in a file. There are none for a tool that troupe lacks. */
static str_list_t tools_for(const rights_t *self, const char *name)
{
    static const char *const others[][4] = {
        {"*", "*"},
        {"Bash", "bash", "task_output", "task_kill"},
        {"shell", "bash", "task_output", "task_kill"},
        {"BashOutput", "task_output"},
        {"KillBash", "task_kill"},
        {"KillShell", "task_kill"},
        {"MultiEdit", "edit"},
        {"patch", "edit"},
        {"LS", "glob"},
        {"TaskCreate", "plan"},
        {"Task", "agent"},
        {"subagent", "agent"},
        {"question", "ask"},
    };
    arena_t *arena = self->arena;
    str_list_t tools = {0};
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        for (size_t j = 1; j < ARRAY_COUNT(others[i]) && others[i][j]; j++)
            if (strcasecmp(name, others[i][0]) == 0)
                str_list_add(&tools, others[i][j], arena);
    str_list_t own = tool_names(arena);
    LIST_EACH (tool, &own)
        if (strcasecmp(name, *tool) == 0 || strcasecmp(name, tool_hook_name(*tool)) == 0)
            str_list_add(&tools, *tool, arena);
    if (self->is_opencode && strcasecmp(name, "edit") == 0)
        str_list_add(&tools, "write", arena);
    const char *served = tools.count ? NULL : mcp_pattern(self, arena_strdup(arena, name));
    if (served)
        str_list_add(&tools, served, arena);
    return tools;
}

/* `pattern` is NULL for all of the tool's calls. A pattern that no rule can have stands for all. */
static void add_statement(rights_t *self, const char *name, const char *pattern,
                          decision_t decision)
{
    arena_t *arena = self->arena;
    agent_kind_t *kind = self->kind;
    str_list_t tools = tools_for(self, name);
    if (!tools.count)
        return;
    const char *rule = tools.items[0];
    bool is_partial = pattern && !text_equal(pattern, "*");
    if (is_partial) {
        const char *narrow = ARENA_CONCAT(arena, rule, "(", pattern, ")");
        is_partial = decision == DECISION_ALLOW || rule_check(arena, narrow, &(err_t){0}) == 0;
        rule = is_partial ? narrow : rule;
    }
    if (decision == DECISION_ASK || (decision == DECISION_DENY && is_partial))
        str_list_add(decision == DECISION_ASK ? &kind->rules.ask : &kind->rules.deny, rule, arena);
    if (decision == DECISION_DENY && !is_partial && text_equal(rule, "*")) {
        kind->listed = true;
        return;
    }
    str_list_t *list = decision != DECISION_DENY ? (is_partial ? &self->partly : &kind->tools)
                       : is_partial              ? NULL
                                                 : &kind->without;
    LIST_EACH (tool, &tools)
        if (list)
            str_list_add(list, *tool, arena);
}

/* No rule says "only these calls", since a denial beats every allow rule. So a person decides. */
static void ask_for_partial_tools(rights_t *self)
{
    agent_kind_t *kind = self->kind;
    LIST_EACH (tool, &self->partly) {
        if (agent_kind_has_tool(kind, *tool))
            continue;
        LIST_EACH (lacking, &kind->without) {
            if (text_equal(*lacking, *tool)) {
                LIST_DROP(&kind->without, lacking);
                break;
            }
        }
        str_list_add(&kind->tools, *tool, self->arena);
        if (!text_starts(*tool, "task_"))
            str_list_add(&kind->rules.ask, *tool, self->arena);
    }
}

/* Claude Code's lists, whose items are TOOL or TOOL(PATTERN). */
static void add_list(rights_t *self, str_list_t items, decision_t decision)
{
    self->is_opencode = false;
    LIST_EACH (item, &items)
        add_statement(self, arena_copy(self->arena, *item, strcspn(*item, "(")),
                      rule_pattern(self->arena, *item), decision);
}

static int add_effect(rights_t *self, const char *name, const char *pattern, json_object *effect,
                      err_t *err)
{
    static const struct {
        const char *word;
        decision_t decision;
    } effects[] = {{"allow", DECISION_ALLOW},
                   {"true", DECISION_ALLOW},
                   {"ask", DECISION_ASK},
                   {"deny", DECISION_DENY},
                   {"false", DECISION_DENY}};
    const char *word = effect ? json_object_get_string(effect) : "";
    for (size_t i = 0; name && i < ARRAY_COUNT(effects); i++) {
        if (strcasecmp(word, effects[i].word) == 0) {
            add_statement(self, name, pattern, effects[i].decision);
            return 0;
        }
    }
    return err_set(err, "it gives \"%.60s\" for the tool \"%.60s\"; use allow, ask or deny", word,
                   name ? name : "");
}

/* opencode's forms: one effect, a map of tools, below a tool a map of patterns, or a list of
 * records. `tool` is NULL at the top. */
static int add_permissions(rights_t *self, const char *tool, json_object *value, err_t *err)
{
    self->is_opencode = true;
    if (!tool && json_is(value, json_type_array)) {
        for (size_t i = 0; i < json_count(value); i++) {
            json_object *record = json_at(value, i);
            if (add_effect(self, json_str(record, "action"), json_str(record, "resource"),
                           json_get(record, "effect"), err) != 0)
                return -1;
        }
        return 0;
    }
    if (!json_is(value, json_type_object))
        return add_effect(self, tool ? tool : "*", NULL, value, err);
    json_object_object_foreach (value, key, inner)
        if (tool ? add_effect(self, tool, key, inner, err) : add_permissions(self, key, inner, err))
            return -1;
    return 0;
}

static bool is_given(json_object *value)
{
    return value && !text_is_blank(json_object_get_string(value));
}

static int read_rights(arena_t *arena, const page_t *page, agent_kind_t *kind, err_t *err)
{
    static const char *const maps[] = {"permission", "permissions"};
    static const char *const denials[] = {"disallowedTools", "disallowed-tools",
                                          "disallowed_tools"};
    rights_t rights = {arena, .kind = kind};
    json_object *tools = json_get(page->fields, "tools");
    if (json_is(tools, json_type_object)) {
        if (add_permissions(&rights, NULL, tools, err) != 0)
            return -1;
    } else if (is_given(tools)) {
        kind->listed = true;
        add_list(&rights, front_matter_list(arena, page, "tools"), DECISION_ALLOW);
    }
    for (size_t i = 0; i < ARRAY_COUNT(maps); i++) {
        json_object *map = json_get(page->fields, maps[i]);
        if (is_given(map) && add_permissions(&rights, NULL, map, err) != 0)
            return -1;
    }
    ask_for_partial_tools(&rights);
    for (size_t i = 0; i < ARRAY_COUNT(denials); i++) {
        str_list_t denied = front_matter_list(arena, page, denials[i]);
        add_list(&rights, denied, DECISION_DENY);
        if (str_list_has(&denied, "*"))
            kind->tools.count = 0;
    }
    if (!kind->listed)
        kind->tools.count = 0;
    /* The other modes have no sandbox for what a rule allows, so under `auto` they could widen. */
    const char *mode = front_matter_line(arena, page, "permissionMode");
    if (mode && strcasecmp(mode, "plan") == 0)
        kind->mode = MODE_PLAN;
    if (kind->tools.count + kind->without.count + kind->rules.ask.count + kind->rules.deny.count >
        RIGHT_COUNT_MAX)
        return err_set(err, "it names more than %d tools and rules; use stars", RIGHT_COUNT_MAX);
    return 0;
}

/* Files. */

static const char *stem_of(arena_t *arena, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    return text_repaired(arena, name, strlen(name) - strlen(".md"));
}

static const char *name_of(arena_t *arena, const page_t *page, const char *otherwise)
{
    const char *name = front_matter_line(arena, page, "name");
    return text_is_blank(name) ? otherwise : name;
}

static int read_kind(survey_t *survey, source_t file, described_kind_t *found, page_t *page,
                     err_t *err)
{
    arena_t *arena = survey->arena;
    agent_kind_t *kind = &found->kind;
    if (front_matter_read(survey, file, FILE_SIZE_MAX, page, err) != 0)
        return -1;
    kind->name = name_of(arena, page, kind->name);
    if (!page->fields || !json_object_object_length(page->fields))
        return err_set(err, "it has no front matter; give it a description between lines of ---");
    if (text_is_blank(kind->name) || strlen(kind->name) > KIND_NAME_SIZE_MAX ||
        !text_equal(kind->name, text_escaped(arena, kind->name)))
        return err_set(err, "its name must be plain text of 1 to %d bytes", KIND_NAME_SIZE_MAX);
    if (!text_is_valid(file.path, strlen(file.path)))
        return err_set(err, "its path is not UTF-8; rename it");
    if (text_equal(front_matter_line(arena, page, "mode"), "primary"))
        return err_set(err, "its mode is primary, so it is no subagent");
    if (front_matter_flag(page, "disable", false) || front_matter_flag(page, "disabled", false))
        return err_set(err, "it is disabled");

    const char *description = front_matter_line(arena, page, "description");
    const char *effort = front_matter_line(arena, page, "effort");
    const char *model = front_matter_line(arena, page, "model");
    found->description = description ? description : "";
    kind->effort = effort ? config_choice(arena, &kind_effort, effort) : effort_none;
    if (!text_is_blank(model) && strcasecmp(model, "inherit") != 0)
        kind->model = arena_copy(arena, model, strcspn(model, "#[")); /* less its variant */
    return read_rights(arena, page, kind, err);
}

static const agent_kind_t *named(const described_kind_list_t *kinds, const char *name)
{
    LIST_EACH (found, kinds)
        if (strcasecmp(found->kind.name, name) == 0)
            return &found->kind;
    return NULL;
}

static int check_room(const described_kind_list_t *kinds, const char *name, err_t *err)
{
    const agent_kind_t *earlier = named(kinds, name);
    if (earlier)
        return err_set(err, "%s has the same name", earlier->path);
    if (kinds->count == KIND_COUNT_MAX)
        return err_set(err, "%d kinds have loaded, which is the limit", KIND_COUNT_MAX);
    return 0;
}

static void add_file(survey_t *survey, source_t file, described_kind_list_t *kinds)
{
    described_kind_t found = {.kind = {stem_of(survey->arena, file.path), .path = file.path}};
    page_t page;
    err_t err;
    if (read_kind(survey, file, &found, &page, &err) != 0 ||
        check_room(kinds, found.kind.name, &err) != 0) {
        survey_record(survey, (finding_t){FOUND_SUBAGENT, found.kind.name, file.path,
                                          STANDING_SKIPPED, arena_strdup(survey->arena, err.text)});
        return;
    }
    const char *name = found.kind.name;
    *LIST_PUSH(survey->arena, kinds) = found;
    survey_record(survey, (finding_t){FOUND_SUBAGENT, name, file.path, STANDING_LOADED, NULL});
    if (is_given(json_get(page.fields, "hooks")))
        survey_record(survey, (finding_t){FOUND_HOOK, name, file.path, STANDING_SKIPPED,
                                          "a subagent's own hooks do not run; move them to "
                                          ".claude/settings.json"});
    if (is_given(json_get(page.fields, "mcpServers")))
        survey_record(survey, (finding_t){FOUND_SERVER, name, file.path, STANDING_SKIPPED,
                                          "a subagent has its parent's servers; move its own to "
                                          ".mcp.json"});
}

static source_list_t files_of_kinds(survey_t *survey)
{
    static const char *const in_project[] = {".claude/agents", ".opencode/agent",
                                             ".opencode/agents", NULL};
    static const char *const in_home[] = {".claude/agents", ".config/opencode/agent",
                                          ".config/opencode/agents", NULL};
    source_list_t all = {0};
    source_list_t folders = survey_locate(survey, in_project, in_home);
    LIST_EACH (folder, &folders) {
        source_list_t files = survey_files(survey, FOUND_SUBAGENT, *folder, "*.md");
        LIST_PUSH_ALL(survey->arena, &all, &files);
    }
    return all;
}

/* A file with the name of a built-in kind replaces that kind. */
static void record_built_in(survey_t *survey, const described_kind_list_t *kinds)
{
    static const char *const names[] = {AGENT_KIND_EXPLORE, "general"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (!named(kinds, names[i]))
            survey_record(survey,
                          (finding_t){FOUND_SUBAGENT, names[i], .standing = STANDING_LOADED});
}

described_kind_list_t kinds_find(survey_t *survey)
{
    described_kind_list_t kinds = {0};
    source_list_t files = files_of_kinds(survey);
    LIST_EACH (file, &files)
        add_file(survey, *file, &kinds);
    record_built_in(survey, &kinds);
    return kinds;
}

/* For the model. */

static const char *prompt_of(survey_t *survey, const agent_kind_t *kind)
{
    if (!kind->path)
        return text_equal(kind->name, AGENT_KIND_EXPLORE)
                   ? "You can only read and search. Find what you are asked for, and report it "
                     "with paths and line numbers."
                   : NULL;
    source_t source = {kind->path, SCOPE_PROJECT};
    source_list_t files = files_of_kinds(survey);
    LIST_EACH (file, &files)
        if (text_equal(file->path, kind->path))
            source = *file;
    page_t page;
    err_t err;
    if (front_matter_read(survey, source, FILE_SIZE_MAX, &page, &err) != 0)
        return arena_printf(survey->arena,
                            "Your own prompt, %s, could not be read (%s). Say so in your reply.",
                            kind->path, err.text);
    return text_is_blank(page.body) ? NULL : page.body;
}

/* Every name is given, and the descriptions share the room that is left. */
static void put_overview(buf_t *out, arena_t *arena, const described_kind_list_t *kinds)
{
    size_t room = OVERVIEW_SIZE_MAX;
    LIST_EACH (found, kinds)
        room -= MIN(room, strlen(found->kind.name) + strlen("- : \n"));
    size_t share = MIN(room / kinds->count, DESCRIPTION_SIZE_MAX);
    buf_puts(out, "Kinds of subagent, for the agent tool's `type`:\n");
    LIST_EACH (found, kinds) {
        buf_printf(out, "- %s", found->kind.name);
        if (share >= DESCRIPTION_SIZE_MIN && *found->description)
            buf_printf(out, ": %s", text_line(arena, found->description, share));
        buf_putc(out, '\n');
    }
}

const char *kinds_instructions(survey_t *survey, const session_t *session)
{
    buf_t out = {0};
    const agent_kind_t *own = &session->kind;
    described_kind_list_t kinds =
        agent_kind_has_tool(own, "agent") ? kinds_find(survey) : (described_kind_list_t){0};
    if (kinds.count)
        put_overview(&out, survey->arena, &kinds);
    const char *prompt = prompt_of(survey, own);
    if (prompt)
        buf_printf(&out, "%sYou are the subagent \"%s\". Its instructions:\n\n%s%s",
                   out.size ? "\n" : "", own->name, prompt, text_ends(prompt, "\n") ? "" : "\n");
    return out.size ? buf_finish(&out, survey->arena) : NULL;
}

void kinds_add(survey_t *survey, const config_t *config, settings_t *settings, secrets_t *secrets)
{
    described_kind_list_t kinds = kinds_find(survey);
    LIST_EACH (found, &kinds)
        *LIST_PUSH(survey->arena, &settings->kinds) = found->kind;
    settings_add_kind_models(survey->arena, config, settings, secrets);
}
