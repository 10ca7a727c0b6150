#include "proto/session/arguments.h"

#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "proto/wire/limits.h"

#include <ctype.h>
#include <json-c/json_object_iterator.h>
#include <math.h>
#include <strings.h>

enum { FAULT_COUNT_MAX = 20, QUOTED_SIZE_MAX = 60 };

/* The value of a text in JSON, or NULL. */
static json_object *parsed(arena_t *arena, const char *text)
{
    json_object *value = NULL;
    return json_parse(arena, text, strlen(text), &value, &(err_t){0}) == 0 ? value : NULL;
}

/* The number, flag, array or object that a string holds, or else the value itself. */
static json_object *unquoted(arena_t *arena, json_object *value)
{
    if (!json_is(value, json_type_string))
        return value;
    const char *text = json_object_get_string(value);
    if (strlen(text) != (size_t)json_object_get_string_len(value))
        return value;
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        text = tolower(*text) == 't' ? "true" : "false";
    json_object *inner = parsed(arena, text);
    if (!inner || json_is(inner, json_type_string) ||
        (json_is(inner, json_type_double) && !isfinite(json_object_get_double(inner))))
        return value;
    return inner;
}

/* Other agents' words. A conversion gives NULL for a value that has no equal here. */

static json_object *from_milliseconds(arena_t *arena, json_object *value)
{
    value = unquoted(arena, value);
    if (!json_is(value, json_type_int) && !json_is(value, json_type_double))
        return NULL;
    return parsed(arena, arena_printf(arena, "%.15g", json_object_get_double(value) / 1000));
}

static json_object *from_output_mode(arena_t *arena, json_object *value)
{
    const char *mode = json_object_get_string(value);
    if (text_equal(mode, "files_with_matches"))
        return parsed(arena, "true");
    return text_equal(mode, "content") ? parsed(arena, "false") : NULL;
}

static json_object *from_sandbox_permissions(arena_t *arena, json_object *value)
{
    const char *wanted = json_object_get_string(value);
    if (text_equal(wanted, "require_escalated"))
        return parsed(arena, "true");
    return text_equal(wanted, "use_default") ? parsed(arena, "false") : NULL;
}

static json_object *from_steps(arena_t *arena, json_object *value)
{
    value = unquoted(arena, value);
    if (!json_is(value, json_type_array))
        return NULL;
    buf_t out = {0};
    buf_putc(&out, '[');
    for (size_t i = 0; i < json_count(value); i++) {
        json_object *entry = json_at(value, i);
        const char *step = json_str(entry, "step");
        json_put_comma(&out);
        json_format(&out, "{'content':%s,'status':%s}", step ? step : json_str(entry, "content"),
                    json_str(entry, "status"));
    }
    buf_putc(&out, ']');
    return parsed(arena, buf_finish(&out, arena));
}

static const struct {
    const char *tool;
    const char *others;
} tool_aliases[] = {
    {"bash", "shell shell_command exec_command execute_command run_shell_command"},
    {"read", "read_file ls list_dir list_directory"},
    {"write", "write_file create_file"},
    {"edit", "edit_file str_replace replace"},
    {"glob", "find_files"},
    {"grep", "grep_search search_file_content"},
    {"fetch", "web_fetch"},
    {"task_output", "bash_output"},
    {"task_kill", "kill_shell kill_bash task_stop"},
    {"plan", "todo_write write_todos update_plan"},
    {"agent", "task"},
    {"ask", "ask_user"},
};

typedef struct {
    const char *tool;  /* NULL for each tool that has the parameter */
    const char *param; /* NULL for keys that are ignored, since they change nothing */
    const char *others;
    json_object *(*convert)(arena_t *arena, json_object *value);
} alias_t;

static const alias_t aliases[] = {
    {NULL, NULL, .others = "description explanation"},
    {NULL, "path", .others = "file_path file filename absolute_path target_file dir_path"},
    {"skill", "name", .others = "skill skill_name command"},
    {"skill", NULL, .others = "args"},
    {NULL, "background", .others = "run_in_background is_background"},
    {NULL, "task", .others = "task_id bash_id shell_id id"},
    {"bash", "command", .others = "cmd"},
    {"bash", "workdir", .others = "cwd directory dir_path working_dir working_directory"},
    {"bash", "timeout", .others = "timeout_seconds"},
    {"bash", "timeout", "timeout_ms", from_milliseconds},
    {"bash", "unsandboxed", .others = "dangerously_disable_sandbox with_escalated_permissions"},
    {"bash", "unsandboxed", "sandbox_permissions", from_sandbox_permissions},
    {"bash", "reason", .others = "justification"},
    {"bash", NULL, .others = "prefix_rule"},
    {"read", "offset", .others = "start_line"},
    {"write", "content", .others = "contents file_text"},
    {"edit", "old", .others = "old_string old_text old_str"},
    {"edit", "new", .others = "new_string new_text new_str"},
    {"edit", "all", .others = "replace_all"},
    {"grep", NULL, .others = "-n"},
    {"grep", "pattern", .others = "query regex"},
    {"grep", "glob", .others = "include"},
    {"grep", "context", .others = "-C"},
    {"grep", "before", .others = "-B"},
    {"grep", "after", .others = "-A"},
    {"grep", "limit", .others = "head_limit"},
    {"grep", "ignore_case", .others = "-i case_insensitive"},
    {"grep", "literal", .others = "-F fixed_strings"},
    {"grep", "files_only", .others = "-l files_with_matches"},
    {"grep", "files_only", "output_mode", from_output_mode},
    {"fetch", NULL, .others = "prompt format"},
    {"fetch", "offset", .others = "start_index"},
    {"agent", "type", .others = "subagent_type agent_type"},
    {"plan", "entries", .others = "todos"},
    {"plan", "entries", "plan", from_steps},
    {"mcp_call", "name", .others = "tool tool_name"},
    {"mcp_call", "arguments", .others = "args input parameters params"},
};

/* Whether a name is one of these, which have spaces between them. Case and underscores make no
 * difference, so oldString is old_string; but -c is not -C. */
static bool is_among(const char *name, const char *names)
{
    for (const char *at = names; *at; at += strcspn(at, " "), at += *at == ' ') {
        const char *rest = name;
        for (;; at++, rest++) {
            at += strspn(at, "_");
            rest += strspn(rest, "_");
            if (!*rest && (!*at || *at == ' '))
                return true;
            if (!*at || *at == ' ' || *at != (*name == '-' ? *rest : tolower((unsigned char)*rest)))
                break;
        }
    }
    return false;
}

static const tool_t *find_tool(arena_t *arena, const char *name)
{
    if (tool_index(name) >= 0)
        return tool_named(name);
    str_list_t names = tool_names(arena);
    LIST_EACH (own, &names)
        if (is_among(name, *own))
            return tool_named(*own);
    for (size_t i = 0; i < ARRAY_COUNT(tool_aliases); i++)
        if (is_among(name, tool_aliases[i].others))
            return tool_named(tool_aliases[i].tool);
    return NULL;
}

static const char *no_such_tool(arena_t *arena, const char *name)
{
    bool edits = is_among(
        name,
        "apply_patch apply_diff patch multi_edit str_replace_editor str_replace_based_edit_tool");
    str_list_t names = tool_names(arena);
    return arena_printf(arena, "There is no tool named \"%s\". %sThe tools are: %s.",
                        text_line(arena, name, NAME_SIZE_MAX), edits ? "Use edit or write. " : "",
                        str_list_join(&names, ", ", arena));
}

static const param_t *find_param(const tool_t *tool, const char *key)
{
    for (const param_t *param = tool->params; param && param->name; param++)
        if (is_among(key, param->name))
            return param;
    return NULL;
}

static const alias_t *find_alias(const tool_t *tool, const char *key)
{
    for (const alias_t *alias = aliases; alias < aliases + ARRAY_COUNT(aliases); alias++)
        if ((!alias->tool || text_equal(alias->tool, tool->name)) && is_among(key, alias->others) &&
            (!alias->param || find_param(tool, alias->param)))
            return alias;
    return NULL;
}

/* One call's arguments. */

typedef struct {
    const param_t *param;
    const char *key; /* as the model spelt it */
    json_object *value;
} argument_t;

typedef struct {
    arena_t *arena;
    const tool_t *tool;
    LIST_OF(argument_t) taken;
    str_list_t faults;
} reader_t;

PRINTF_LIKE(2) static void add_fault(reader_t *self, const char *format, ...)
{
    if (self->faults.count == FAULT_COUNT_MAX)
        return;
    va_list args;
    va_start(args, format);
    *LIST_PUSH(self->arena, &self->faults) = arena_vprintf(self->arena, format, args);
    va_end(args);
}

static const char *quoted(const reader_t *self, json_object *value)
{
    return text_line(self->arena, json_text(self->arena, value), QUOTED_SIZE_MAX);
}

/* Of an array that does not fit, the first item that is at fault; of any other value, itself. */
static const char *quoted_fault(const reader_t *self, const param_t *param, json_object *value)
{
    bool takes_array = param->form->fits(parsed(self->arena, "[]"));
    for (size_t i = 0; takes_array && i < json_count(value); i++) {
        json_object *item = json_at(value, i);
        const char *text = json_text(self->arena, item);
        if (!param->form->fits(parsed(self->arena, ARENA_CONCAT(self->arena, "[", text, "]"))))
            return arena_printf(self->arena, "one whose item %zu is %s", i + 1,
                                text_line(self->arena, text, 4 * QUOTED_SIZE_MAX));
    }
    return quoted(self, value);
}

static const argument_t *taken(const reader_t *self, const char *name)
{
    LIST_EACH (argument, &self->taken)
        if (text_equal(argument->param->name, name))
            return argument;
    return NULL;
}

static void take(reader_t *self, const param_t *param, const char *key, json_object *value)
{
    if (!param->form->fits(value) && param->form->fits(unquoted(self->arena, value)))
        value = unquoted(self->arena, value);
    if (!param->form->fits(value))
        add_fault(self, "`%s` must be %s, not %s", key, param->form->words,
                  quoted_fault(self, param, value));

    const argument_t *earlier = taken(self, param->name);
    if (!earlier)
        *LIST_PUSH(self->arena, &self->taken) = (argument_t){param, key, value};
    else if (!text_equal(json_text(self->arena, earlier->value), json_text(self->arena, value)))
        add_fault(self, "`%s` and `%s` are the same argument, but differ", earlier->key, key);
}

static void read_member(reader_t *self, const char *key, json_object *value)
{
    const param_t *param = find_param(self->tool, key);
    const alias_t *alias = param ? NULL : find_alias(self->tool, key);
    key = text_line(self->arena, key, QUOTED_SIZE_MAX);
    if (!param && !alias) {
        add_fault(self, "%s has no `%s`", self->tool->name, key);
        return;
    }
    if (!value || (alias && !alias->param))
        return;
    json_object *converted = alias && alias->convert ? alias->convert(self->arena, value) : value;
    if (converted)
        take(self, param ? param : find_param(self->tool, alias->param), key, converted);
    else
        add_fault(self, "`%s` cannot be %s", key, quoted(self, value));
}

/* Other agents count in milliseconds, and a command that hangs would hold the turn for days. */
static void check_timeout(reader_t *self)
{
    const argument_t *timeout = taken(self, "timeout");
    const argument_t *background = taken(self, "background");
    if (!timeout || (background && json_object_get_boolean(background->value)))
        return;
    double seconds = json_object_get_double(timeout->value);
    if (seconds > FOREGROUND_TIMEOUT_S_MAX)
        add_fault(self,
                  "`timeout` is in seconds, so %.15g is %.3g hours: give at most %d, or set "
                  "`background` for a long job",
                  seconds, seconds / 3600, FOREGROUND_TIMEOUT_S_MAX);
}

/* Claude Code has no reason for leaving the sandbox but the description of the call. */
static void take_description(reader_t *self, json_object *input)
{
    const argument_t *unsandboxed = taken(self, "unsandboxed");
    if (unsandboxed && json_object_get_boolean(unsandboxed->value) && !taken(self, "reason") &&
        json_str(input, "description"))
        take(self, find_param(self->tool, "reason"), "description", json_get(input, "description"));
}

static const char *refusal(const reader_t *self)
{
    str_list_t offered = {0};
    for (const param_t *param = self->tool->params; param && param->name; param++)
        if (param->description)
            *LIST_PUSH(self->arena, &offered) = param->name;
    return arena_printf(self->arena, "Nothing was done: %s. %s takes %s.",
                        str_list_join(&self->faults, "; ", self->arena), self->tool->name,
                        offered.count ? str_list_join(&offered, ", ", self->arena) : "no argument");
}

/* Makes an `mcp_call` the call of the tool that it names. No built-in tool can be reached so, since
 * its arguments would go unchecked. */
static const char *unwrap(arena_t *arena, json_object *input, invocation_t *call)
{
    const char *name = json_str(input, "name");
    if (!tool_is_served(name))
        return arena_printf(arena,
                            "Nothing was done: \"%s\" is not of the form mcp__SERVER__TOOL. "
                            "mcp_find gives a tool's whole name.",
                            text_line(arena, name, NAME_SIZE_MAX));
    json_object *arguments = json_get(input, "arguments");
    *call = (invocation_t){name, arguments ? arguments : json_parse_object(arena, "{}")};
    return NULL;
}

const char *arguments_normalize(arena_t *arena, invocation_t *call)
{
    if (tool_is_served(call->name))
        return NULL; /* its server is the judge of that */
    reader_t self = {arena, .tool = find_tool(arena, call->name)};
    if (!self.tool)
        return no_such_tool(arena, call->name);

    if (call->input) {
        struct json_object_iterator end = json_object_iter_end(call->input);
        for (struct json_object_iterator at = json_object_iter_begin(call->input);
             !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
            read_member(&self, json_object_iter_peek_name(&at), json_object_iter_peek_value(&at));
    }
    for (const param_t *param = self.tool->params; param && param->name; param++)
        if (param->presence == REQUIRED && !taken(&self, param->name))
            add_fault(&self, "`%s` is missing", param->name);
    take_description(&self, call->input);
    check_timeout(&self);
    if (self.faults.count)
        return refusal(&self);

    buf_t out = {0};
    buf_putc(&out, '{');
    LIST_EACH (argument, &self.taken) {
        json_put_key(&out, argument->param->name);
        json_put(&out, argument->value);
    }
    buf_putc(&out, '}');
    /* A value that was in quotes may be too deep or too large for the object around it. */
    json_object *input = json_parse_object(arena, buf_finish(&out, arena));
    if (!input)
        return "Nothing was done: the arguments are too large. Make the call in smaller steps.";
    if (text_equal(self.tool->name, "mcp_call"))
        return unwrap(arena, input, call);
    *call = (invocation_t){self.tool->name, input};
    return NULL;
}
