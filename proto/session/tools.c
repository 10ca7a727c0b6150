#include "proto/session/tools.h"

#include "proto/base/text.h"

#include <string.h>

enum { SUBJECT_SIZE_MAX = 200 };

static bool is_text(json_object *value)
{
    return json_is(value, json_type_string);
}

static bool is_phrase(json_object *value)
{
    size_t size = is_text(value) ? strlen(json_object_get_string(value)) : 0;
    return size && size == (size_t)json_object_get_string_len(value);
}

static bool is_string(json_object *value)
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

static bool is_object(json_object *value)
{
    return json_is(value, json_type_object);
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
static const form_t string = {"'type':'string'", "a string with no NUL", is_string};
static const form_t count = {"'type':'integer'", "a whole number, 0 or more", is_amount};
static const form_t seconds = {"'type':'number'", "a number of seconds, 0 or more", is_amount};
static const form_t flag = {"'type':'boolean'", "true or false", is_flag};
static const form_t object = {"'type':'object','additionalProperties':true", "an object",
                              is_object};
static const form_t phrases = {"'type':'array','items':{'type':'string'}", "an array of strings",
                               is_phrases};
static const form_t entries = {
    "'type':'array','items':{'type':'object','properties':{'content':{'type':'string'},'status':"
    "{'type':'string','enum':['pending','in_progress','completed']}},"
    "'required':['content','status']}",
    "an array of {content, status}, where status is pending, in_progress or completed", is_entries};

#define PARAMS(...)                                                                                \
    .params = (const param_t[])                                                                    \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }

static const tool_t tools[] = {
#define TOOL(name, owner, ...) {#name, owner, __VA_ARGS__},
#include "proto/wire/tools.def"
};

int tool_index(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(tools); i++)
        if (text_equal(tools[i].name, name))
            return (int)i;
    return -1;
}

bool tool_is_served(const char *name)
{
    return text_starts(name, TOOL_MCP_PREFIX) && strlen(name) <= TOOL_NAME_SIZE_MAX &&
           !name[strspn(name, TOOL_NAME_BYTES)];
}

const tool_t *tool_named(const char *name)
{
    static const tool_t unknown = {.owner = ROLE_REGISTRY};
    static const tool_t served = {.owner = ROLE_MCP};
    int index = tool_index(name);
    if (index >= 0)
        return &tools[index];
    return tool_is_served(name) ? &served : &unknown;
}

str_list_t tool_names(arena_t *arena)
{
    str_list_t names = {0};
    for (size_t i = 0; i < ARRAY_COUNT(tools); i++)
        if (!tools[i].when_deferred)
            *LIST_PUSH(arena, &names) = tools[i].name;
    return names;
}

const char *tool_hook_name(const char *name)
{
    const char *hooked_as = tool_named(name)->hooked_as;
    return hooked_as ? hooked_as : name;
}

bool tool_only_reads(const char *name)
{
    act_t act = tool_named(name)->act;
    return act == ACT_READ || act == ACT_SEARCH || act == ACT_FETCH;
}

bool tool_may_write(const char *name)
{
    const tool_t *tool = tool_named(name);
    return tool->owner == ROLE_REGISTRY ? tool->act == ACT_THINK : !tool_only_reads(name);
}

bool tool_runs_beside(const char *name, const char *other)
{
    if (tool_only_reads(name))
        return tool_only_reads(other);
    return tool_named(name)->side_by_side && text_equal(name, other);
}

bool tool_input_fits(const char *name, json_object *input)
{
    for (const param_t *param = tool_named(name)->params; param && param->name; param++) {
        json_object *value = json_get(input, param->name);
        if (value ? !param->form->fits(value) : param->presence == REQUIRED)
            return false;
    }
    return true;
}

static void put_tool(buf_t *out, const tool_t *tool)
{
    json_format(out, "{'name':%s,'description':%s,'parameters':{'type':'object','properties':{",
                tool->name, tool->description);
    for (const param_t *param = tool->params; param && param->name; param++) {
        if (!param->description)
            continue;
        json_put_key(out, param->name);
        buf_putc(out, '{');
        json_format(out, param->form->schema);
        json_format(out, ",'description':%s}", param->description);
    }
    json_format(out, "},'required':[");
    for (const param_t *param = tool->params; param && param->name; param++) {
        if (param->presence == REQUIRED) {
            json_put_comma(out);
            json_put_str(out, param->name);
        }
    }
    buf_puts(out, "]}}");
}

/* Each catalog is made once, since an executor compares it with the log's at every step. */
const char *tool_catalog(bool unattended, bool deferred)
{
    static buf_t catalogs[2][2];
    buf_t *out = &catalogs[unattended][deferred];
    if (out->size)
        return out->data;
    buf_putc(out, '[');
    for (size_t i = 0; i < ARRAY_COUNT(tools); i++) {
        if ((unattended && tools[i].needs_a_person) || (!deferred && tools[i].when_deferred))
            continue;
        json_put_comma(out);
        put_tool(out, &tools[i]);
    }
    buf_putc(out, ']');
    return out->data;
}

const char *tool_catalogs_joined(arena_t *arena, const char *one, const char *other)
{
    if (!other || !text_starts(other, "[{"))
        return one;
    return arena_printf(arena, "%.*s,%s", (int)strlen(one) - 1, one, other + 1);
}

const char *tool_first_param(const char *name, json_object *input)
{
    const tool_t *tool = tool_named(name);
    return tool->params ? json_str(input, tool->params[0].name) : NULL;
}

const char *tool_subject(arena_t *arena, const char *name, json_object *input)
{
    const char *subject = tool_first_param(name, input);
    if (tool_is_served(name) && input && json_object_object_length(input))
        subject = json_text(arena, input);
    if (subject && text_equal(name, "agent") && !text_is_blank(json_str(input, "type")))
        subject = ARENA_CONCAT(arena, "[", json_str(input, "type"), "] ", subject);
    return subject ? text_line(arena, subject, SUBJECT_SIZE_MAX) : "";
}
