#include "proto/tools.h"

#include "proto/base/text.h"

#include <string.h>

enum { PARAM_COUNT_MAX = 4, SUBJECT_SIZE_MAX = 200 };

/* What a parameter may be: its JSON schema, the same in words, and the test for it. */
typedef struct {
    const char *schema;
    const char *words;
    bool (*fits)(json_object *value);
} form_t;

typedef struct {
    const char *name;
    const form_t *form;
    presence_t presence;
    const char *description;
} param_t;

typedef struct {
    const char *name;
    role_t owner;
    bool only_reads;
    bool side_by_side; /* with others of its own kind */
    bool needs_a_person;
    const char *description;
    param_t params[PARAM_COUNT_MAX + 1]; /* the first is its subject */
} tool_t;

static bool is_text(json_object *value)
{
    return json_is(value, json_type_string);
}

static bool is_phrase(json_object *value)
{
    size_t size = is_text(value) ? strlen(json_object_get_string(value)) : 0;
    return size && size == (size_t)json_object_get_string_len(value);
}

static bool is_path(json_object *value)
{
    return is_phrase(value) || (is_text(value) && !json_object_get_string_len(value));
}

static bool is_amount(json_object *value)
{
    return (json_is(value, json_type_int) || json_is(value, json_type_double)) &&
           json_object_get_double(value) >= 0;
}

static bool is_flag(json_object *value)
{
    return json_is(value, json_type_boolean);
}

static bool is_array_of(json_object *value, bool (*fits)(json_object *))
{
    for (size_t i = 0; i < json_count(value); i++)
        if (!fits(json_at(value, i)))
            return false;
    return json_is(value, json_type_array);
}

static bool is_phrases(json_object *value)
{
    return is_array_of(value, is_phrase);
}

static bool is_entry(json_object *value)
{
    const char *status = json_str(value, "status");
    return is_phrase(json_get(value, "content")) &&
           (text_equal(status, "pending") || text_equal(status, "in_progress") ||
            text_equal(status, "completed"));
}

static bool is_entries(json_object *value)
{
    return is_array_of(value, is_entry);
}

static const form_t text = {"'type':'string'", "a string", is_text};
static const form_t phrase = {"'type':'string'", "a string, not empty and with no NUL", is_phrase};
static const form_t folder = {"'type':'string'", "a string with no NUL", is_path};
static const form_t count = {"'type':'integer'", "a whole number, not negative", is_amount};
static const form_t seconds = {"'type':'number'", "a number, not negative", is_amount};
static const form_t flag = {"'type':'boolean'", "true or false", is_flag};
static const form_t phrases = {"'type':'array','items':{'type':'string'}", "an array of strings",
                               is_phrases};
static const form_t entries = {
    "'type':'array','items':{'type':'object','properties':{'content':{'type':'string'},'status':"
    "{'type':'string','enum':['pending','in_progress','completed']}},"
    "'required':['content','status']}",
    "an array of {content, status}, where status is pending, in_progress or completed", is_entries};

#define PATH_PARAM                                                                                 \
    {                                                                                              \
        "path", &phrase, REQUIRED, "Absolute, or relative to the working folder."                  \
    }
#define TASK_PARAM                                                                                 \
    {                                                                                              \
        "task", &phrase, REQUIRED, "The id that bash gave, such as t3."                            \
    }

static const tool_t tools[] = {
    {
        .name = "bash",
        .owner = ROLE_SHELL,
        .description =
            "Runs a command with bash and returns its output, stdout and stderr together, and "
            "its exit status. Each call is a new shell in the working folder: cd and variables do "
            "not carry over. There is no terminal and stdin is empty, so use non-interactive "
            "flags. Long output is cut in the middle, and the result names a file with all of it. "
            "To read, search or change files, use read, glob, grep, edit and write instead.",
        .params = {{"command", &phrase, REQUIRED, "The command line."},
                   {"timeout", &seconds, OPTIONAL,
                    "Seconds after which it is killed. Default 120; none in the background."},
                   {"background", &flag, OPTIONAL,
                    "For servers and long jobs: returns a task id at once. You get a message "
                    "when the task ends, so do not poll or sleep for it."}},
    },
    {
        .name = "read",
        .owner = ROLE_FILES,
        .only_reads = true,
        .description = "Reads a text file, giving each line after its number and a tab, or shows "
                       "you a PNG, JPEG, GIF or WebP image. A long file is given in part, with the "
                       "offset to go on from. Ask for several files in one reply.",
        .params = {PATH_PARAM,
                   {"offset", &count, OPTIONAL, "The first line to give, counting from 1."},
                   {"limit", &count, OPTIONAL, "How many lines. Default 2000."}},
    },
    {
        .name = "write",
        .owner = ROLE_FILES,
        .description = "Creates a file, and any folders above it, or replaces all of a file. To "
                       "replace one you must have read it since it last changed. For part of a "
                       "file, use edit.",
        .params = {PATH_PARAM, {"content", &text, REQUIRED, "All of the file."}},
    },
    {
        .name = "edit",
        .owner = ROLE_FILES,
        .description = "Replaces text in a file. `old` must match exactly, white space included, "
                       "and in one place only: add neighbouring lines until it does. Leave out the "
                       "line numbers that read shows. Several edits in one reply apply in order.",
        .params = {PATH_PARAM,
                   {"old", &text, REQUIRED, "The text that is there now."},
                   {"new", &text, REQUIRED, "The text to put in its place."},
                   {"all", &flag, OPTIONAL, "Replace every match."}},
    },
    {
        .name = "glob",
        .owner = ROLE_FILES,
        .only_reads = true,
        .description = "Lists the files whose paths match a glob, less those that git ignores.",
        .params = {{"pattern", &phrase, REQUIRED, "Such as **/*.c or src/*.{ts,tsx}."},
                   {"path", &folder, OPTIONAL, "The folder to look in. Default: the working one."}},
    },
    {
        .name = "grep",
        .owner = ROLE_FILES,
        .only_reads = true,
        .description = "Searches files, less those that git ignores, and gives each matching line "
                       "as path:line:text.",
        .params = {{"pattern", &phrase, REQUIRED,
                    "A regular expression in ripgrep's syntax. Start with (?i) to ignore case."},
                   {"path", &folder, OPTIONAL, "A file or folder. Default: the working folder."}},
    },
    {
        .name = "task_output",
        .owner = ROLE_SHELL,
        .only_reads = true,
        .description = "Gives the state of a background command and its output so far.",
        .params = {TASK_PARAM},
    },
    {
        .name = "task_kill",
        .owner = ROLE_SHELL,
        .description = "Ends a background command and all that it started.",
        .params = {TASK_PARAM},
    },
    {
        .name = "plan",
        .owner = ROLE_REGISTRY,
        .description = "Shows the user your plan for a job of several steps. Send the whole list "
                       "each time, keep one entry in_progress, and skip it for simple jobs.",
        .params = {{"entries", &entries, REQUIRED, "The steps, in order."}},
    },
    {
        .name = "agent",
        .owner = ROLE_REGISTRY,
        .side_by_side = true,
        .description =
            "Gives a job to a subagent, which has your tools and folder but none of this "
            "conversation, and returns its last reply. Use it for a search or a separate part "
            "whose details would fill your context. Several in one reply run side by side, so "
            "keep them out of each other's files.",
        .params = {{"prompt", &phrase, REQUIRED, "The whole job, and what to report back."},
                   {"background", &flag, OPTIONAL,
                    "Return at once. You get its reply as a message when it ends."}},
    },
    {
        .name = "ask",
        .owner = ROLE_REGISTRY,
        .needs_a_person = true,
        .description = "Asks the user a question and waits for the answer, which may take hours. "
                       "Use it only for a decision that is theirs and that you cannot look up.",
        .params = {{"question", &phrase, REQUIRED, "One question, complete in itself."},
                   {"options", &phrases, OPTIONAL, "Likely answers. The user may give another."}},
    },
};

static const tool_t *find(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(tools); i++)
        if (text_equal(tools[i].name, name))
            return &tools[i];
    return NULL;
}

str_list_t tool_names(arena_t *arena)
{
    str_list_t names = {0};
    for (size_t i = 0; i < ARRAY_COUNT(tools); i++)
        *LIST_PUSH(arena, &names) = tools[i].name;
    return names;
}

static bool is_mcp(const char *name)
{
    return text_starts(name, TOOL_MCP_PREFIX) && strlen(name) <= TOOL_NAME_SIZE_MAX &&
           !name[strspn(name, TOOL_NAME_BYTES)];
}

role_t tool_owner(const char *name)
{
    if (is_mcp(name))
        return ROLE_MCP;
    const tool_t *tool = find(name);
    return tool ? tool->owner : ROLE_REGISTRY;
}

bool tool_only_reads(const char *name)
{
    const tool_t *tool = find(name);
    return tool && tool->only_reads;
}

bool tool_runs_beside(const char *name, const char *other)
{
    const tool_t *tool = find(name);
    return tool && (tool->only_reads ? tool_only_reads(other)
                                     : tool->side_by_side && text_equal(name, other));
}

int tool_check(arena_t *arena, const char *name, json_object *input, err_t *err)
{
    if (is_mcp(name))
        return 0; /* its server is the judge of that */
    const tool_t *tool = find(name);
    if (!tool) {
        str_list_t names = tool_names(arena);
        return err_set(err, "There is no tool named \"%s\". The tools are: %s.",
                       text_line(arena, name, NAME_SIZE_MAX), str_list_join(&names, ", ", arena));
    }
    for (const param_t *param = tool->params; param->name; param++) {
        json_object *value = json_get(input, param->name);
        if (value ? !param->form->fits(value) : param->presence == REQUIRED)
            return err_set(err, "Nothing was done: `%s` of %s %s %s.", param->name, name,
                           value ? "must be" : "is missing; it is", param->form->words);
    }
    return 0;
}

static void put_tool(buf_t *out, const tool_t *tool)
{
    json_format(out, "{'name':%s,'description':%s,'parameters':{'type':'object','properties':{",
                tool->name, tool->description);
    for (const param_t *param = tool->params; param->name; param++) {
        json_put_key(out, param->name);
        buf_putc(out, '{');
        json_format(out, param->form->schema);
        json_format(out, ",'description':%s}", param->description);
    }
    json_format(out, "},'required':[");
    for (const param_t *param = tool->params; param->name; param++) {
        if (param->presence == REQUIRED) {
            json_put_comma(out);
            json_put_str(out, param->name);
        }
    }
    buf_puts(out, "]}}");
}

char *tool_catalog(arena_t *arena, bool unattended)
{
    buf_t out = {0};
    buf_putc(&out, '[');
    for (size_t i = 0; i < ARRAY_COUNT(tools); i++) {
        if (unattended && tools[i].needs_a_person)
            continue;
        json_put_comma(&out);
        put_tool(&out, &tools[i]);
    }
    buf_putc(&out, ']');
    return buf_finish(&out, arena);
}

const char *tool_catalogs_joined(arena_t *arena, const char *one, const char *other)
{
    if (!other || !text_starts(other, "[{"))
        return one;
    return arena_printf(arena, "%.*s,%s", (int)strlen(one) - 1, one, other + 1);
}

const char *tool_subject(arena_t *arena, const char *name, json_object *input)
{
    const tool_t *tool = find(name);
    const char *subject = tool ? json_str(input, tool->params[0].name) : NULL;
    if (is_mcp(name) && input && json_object_object_length(input))
        subject = json_text(arena, input);
    return subject ? text_line(arena, subject, SUBJECT_SIZE_MAX) : "";
}
