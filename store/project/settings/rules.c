/* A file's `permissions` in troupe's spelling. Most of Claude Code's are understood as they stand;
 * its paths are not, since they follow gitignore and start at the folder that has the file. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/path_rules.h"
#include "proto/session/rule.h"
#include "proto/session/tools.h"
#include "store/config/stray_rules.h"
#include "store/project/settings/file.h"

#include <json-c/linkhash.h>
#include <strings.h>

static const char *tool_of(arena_t *arena, const char *rule)
{
    static const char *const renamed[][2] = {
        {"AskUserQuestion", "ask"}, {"BashOutput", "task_output"}, {"TaskOutput", "task_output"},
        {"KillBash", "task_kill"},  {"KillShell", "task_kill"},    {"TaskStop", "task_kill"},
    };
    const char *tool = text_line(arena, arena_copy(arena, rule, strcspn(rule, "(")), KIB);
    for (size_t i = 0; i < ARRAY_COUNT(renamed); i++)
        if (strcasecmp(tool, renamed[i][0]) == 0)
            return renamed[i][1];
    return tool;
}

static bool is_about_paths(const char *tool)
{
    return !rule_covers(tool, "bash") &&
           (rule_covers(tool, "grep") || rule_covers(tool, "write") || rule_covers(tool, "glob"));
}

/* A restriction is absolute, since a relative one would also start at the top of the checkout. */
static const char *from_folder(const settings_file_t *self, const char *path, bool restricts)
{
    bool is_project = self->grant.source.scope == SCOPE_PROJECT;
    if (is_project && (!restricts || text_equal(self->folder, self->survey->policy.workspace)))
        return settings_from_workspace(self, path);
    return ARENA_CONCAT(self->arena, text_replace(self->arena, self->folder, "*", "\\*"), "/",
                        path);
}

/* In gitignore a name with no slash inside it matches at any depth. Claude Code takes a restriction
 * of one folder and all in it in the same way. */
static bool is_for_any_depth(const char *pattern, bool restricts)
{
    const char *rest = strchrnul(pattern, '/');
    if (*pattern == '.' && strspn(pattern, ".") == (size_t)(rest - pattern))
        return false;
    return !*rest || !rest[1] || (restricts && text_equal(rest, "/**"));
}

/* In Claude Code one slash is the file's folder, but people often mean the root by it. */
static bool may_mean_root(const settings_file_t *self, const char *pattern)
{
    const policy_t *policy = &self->survey->policy;
    return self->grant.source.scope != SCOPE_PROJECT || file_below(policy->top, pattern) ||
           (policy->home && file_below(policy->home, pattern));
}

static str_list_t translate_path(const settings_file_t *self, const char *pattern, bool restricts)
{
    arena_t *arena = self->arena;
    bool is_foreign = self->reader.is_foreign;
    bool is_from_here = self->grant.source.scope != SCOPE_PROJECT ||
                        text_equal(self->folder, self->survey->policy.workspace);
    str_list_t patterns = {0};
    if (is_foreign && *pattern == '/' && pattern[1] != '/') {
        *LIST_PUSH(arena, &patterns) = from_folder(self, pattern + 1, restricts);
        if (restricts && may_mean_root(self, pattern))
            *LIST_PUSH(arena, &patterns) = pattern;
        return patterns;
    }
    if (strchr("/~$", *pattern) || (*pattern == '*' && (restricts || !is_foreign))) {
        *LIST_PUSH(arena, &patterns) = pattern;
        return patterns;
    }
    if (is_foreign && is_for_any_depth(pattern, restricts))
        pattern = ARENA_CONCAT(arena, "./**/", pattern);
    else if (*pattern == '*')
        pattern = ARENA_CONCAT(arena, "./", pattern);
    if (is_from_here || restricts)
        *LIST_PUSH(arena, &patterns) = pattern;
    if (!is_from_here)
        *LIST_PUSH(arena, &patterns) =
            from_folder(self, pattern + (text_starts(pattern, "./") ? 2 : 0), restricts);
    return patterns;
}

/* Whether a star in it stands for less than any number of folders. */
static bool has_star_in_a_name(arena_t *arena, const char *pattern)
{
    const char *path = ARENA_CONCAT(arena, "/", text_replace(arena, pattern, "/", "//"), "/");
    return strchr(text_replace(arena, path, "/**/", ""), '*');
}

/* A valid rule of the file, as one or more rules in troupe's spelling. */
static str_list_t translate(const settings_file_t *self, const char *rule, bool restricts)
{
    arena_t *arena = self->arena;
    const char *tool = tool_of(arena, rule);
    const char *pattern = rule_pattern(arena, rule);
    str_list_t rules = {0};
    if (!pattern || !is_about_paths(tool)) {
        *LIST_PUSH(arena, &rules) = rule;
        return rules;
    }
    /* Whoever forbids writing a file does not mean that it may be edited. */
    if (restricts && self->reader.is_foreign && strcasecmp(tool, "write") == 0)
        tool = "Edit";
    rules = translate_path(self, pattern, restricts);
    bool by_name = !restricts && self->reader.is_foreign && has_star_in_a_name(arena, pattern);
    LIST_EACH (path, &rules)
        *path = arena_printf(arena, "%s(%s%s)", tool, by_name ? PATH_RULE_BY_NAME : "",
                             text_repaired(arena, *path, strlen(*path)));
    return rules;
}

static bool lacks_tool(arena_t *arena, const char *tool)
{
    return *tool && !tool[strspn(tool, TOOL_NAME_BYTES)] &&
           strncasecmp(tool, "mcp", strlen("mcp")) != 0 &&
           rule_check(arena, tool, &(err_t){0}) != 0;
}

static bool opens_the_sandbox(arena_t *arena, const char *rule)
{
    const char *pattern = rule_pattern(arena, rule);
    return rule_covers(rule, RULE_UNSANDBOXED) && (!pattern || !pattern[strspn(pattern, "*: ")]);
}

static void read_rule(settings_file_t *self, const char *list, decision_t effect,
                      const char *written)
{
    arena_t *arena = self->arena;
    const char *name = ARENA_CONCAT(arena, list, " ", written);
    const char *tool = tool_of(arena, written);
    const char *rule = ARENA_CONCAT(arena, tool, strchrnul(written, '('));
    bool restricts = effect != DECISION_ALLOW, is_foreign = self->reader.is_foreign;
    err_t err;
    if (is_foreign && lacks_tool(arena, tool)) {
        settings_record(self, FOUND_RULE, name, STANDING_SKIPPED,
                        arena_printf(arena, "troupe has no tool %s", tool));
        return;
    }
    int result = rule_check(arena, rule, &err);
    if (result == 0 && !restricts && opens_the_sandbox(arena, rule))
        result = err_set(&err, "the rule \"%s\" would turn the sandbox off; name a command", rule);
    str_list_t rules = result == 0 ? translate(self, rule, restricts) : (str_list_t){0};
    if (result != 0 || rule_check_all(arena, &rules, &err) != 0) {
        /* Other programs collect long lists of allow rules, and one that is lost only asks. */
        if (is_foreign && !restricts)
            settings_record(self, FOUND_RULE, name, STANDING_SKIPPED, err.text);
        else
            settings_complain(
                self, FOUND_RULE, name,
                arena_printf(arena, "a rule in \"%s\" does not hold: %s", list, err.text));
        return;
    }
    project_settings_t *into = restricts ? self->found : &self->offered;
    LIST_EACH (each, &rules)
        *LIST_PUSH(arena, &into->rules) =
            (project_rule_t){effect, *each, self->reader.config->path};
    if (restricts) {
        settings_record(self, FOUND_RULE, name, STANDING_LOADED, NULL);
        return;
    }
    *LIST_PUSH(arena, &self->grant.lines) = name;
    *LIST_PUSH(arena, &self->pending) = (finding_t){.kind = FOUND_RULE, .name = name};
}

static void read_list(settings_file_t *self, const char *list, decision_t effect,
                      json_object *value)
{
    const char *key = reader_key(&self->reader, "permissions", list);
    if (reader_string(value)) {
        read_rule(self, list, effect, reader_string(value));
        return;
    }
    bool is_sound = json_is(value, json_type_array);
    for (size_t i = 0; i < json_count(value) && i < RULE_COUNT_MAX; i++) {
        const char *rule = reader_string(json_at(value, i));
        if (rule)
            read_rule(self, list, effect, rule);
        is_sound &= rule != NULL;
    }
    if (!is_sound || json_count(value) > RULE_COUNT_MAX)
        settings_complain(
            self, FOUND_RULE, key,
            arena_printf(self->arena,
                         "\"%s\" must be a list of up to %d strings, and the rest does not hold",
                         key, RULE_COUNT_MAX));
}

void settings_read_permissions(settings_file_t *self, json_object *permissions)
{
    if (!json_is(permissions, json_type_object)) {
        settings_complain(self, FOUND_RULE, "permissions",
                          "\"permissions\" must be an object such as {\"deny\": [...]}, so its "
                          "rules do not hold");
        return;
    }
    json_object_object_foreach (permissions, name, value) {
        const char *key = reader_key(&self->reader, "permissions", name);
        if (!value)
            continue;
        if (text_equal(name, "deny"))
            read_list(self, name, DECISION_DENY, value);
        else if (text_equal(name, "ask"))
            read_list(self, name, DECISION_ASK, value);
        else if (text_equal(name, "allow"))
            read_list(self, name, DECISION_ALLOW, value);
        else if (!self->reader.is_foreign || stray_rules_found(self->arena, name, value))
            settings_complain(
                self, FOUND_RULE, key,
                arena_printf(
                    self->arena,
                    "the key \"%s\" is ignored; rules go in \"deny\", \"ask\" or \"allow\"", key));
        else
            settings_record(self, FOUND_RULE, key, STANDING_SKIPPED,
                            "troupe takes only \"deny\", \"ask\" and \"allow\" from here");
    }
}
