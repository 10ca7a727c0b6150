#include "actors/capability/mcp/tool_list.h"

#include "actors/capability/mcp/headers.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "store/config/redact.h"

#include <json-c/linkhash.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATOR "__"

enum {
    HASH_SIZE = 8,
    PROPERTY_SIZE_MAX = 64,
    SERVER_SIZE_MAX = 40,
    WARNING_COUNT_MAX = 10,
    DESCRIPTION_SIZE_MAX = 16 * KIB,
    INSTRUCTIONS_SIZE_MAX = 8 * KIB,
};

static bool fits(const char *name, size_t size_max)
{
    return *name && strlen(name) <= size_max && !name[strspn(name, TOOL_NAME_BYTES)];
}

/* A legal spelling of the name. It has no SEPARATOR in it, and does not end in an underscore. */
static const char *respelt(arena_t *arena, const char *name, size_t size_max)
{
    buf_t out = {0};
    for (const char *at = name; *at && out.size < size_max - HASH_SIZE - 1; at++) {
        if (*at != '_' && strchr(TOOL_NAME_BYTES, *at))
            buf_putc(&out, *at);
        else if (!text_ends(buf_text(&out), "_"))
            buf_putc(&out, '_');
    }
    buf_printf(&out, "%s%.*s", text_ends(buf_text(&out), "_") ? "" : "_", HASH_SIZE,
               hash_text(arena, name));
    return buf_finish(&out, arena);
}

char *name_prefix(arena_t *arena, const char *server)
{
    if (!fits(server, SERVER_SIZE_MAX) || strstr(server, SEPARATOR) || text_ends(server, "_"))
        server = respelt(arena, server, SERVER_SIZE_MAX);
    return arena_printf(arena, TOOL_MCP_PREFIX "%s" SEPARATOR, server);
}

char *name_of_tool(arena_t *arena, const char *server, const char *tool)
{
    const char *prefix = name_prefix(arena, server);
    size_t room = TOOL_NAME_SIZE_MAX - strlen(prefix);
    return arena_printf(arena, "%s%s", prefix,
                        fits(tool, room) ? tool : respelt(arena, tool, room));
}

tool_list_t *tool_list_new(void)
{
    arena_t *arena = arena_new();
    tool_list_t *self = arena_alloc(arena, sizeof *self);
    self->arena = arena;
    return self;
}

void tool_list_destroy(tool_list_t **self_p)
{
    if (*self_p)
        arena_destroy(&(arena_t *){(*self_p)->arena});
    *self_p = NULL;
}

static void warn(tool_list_t *self, const char *warning)
{
    if (self->warnings.count < WARNING_COUNT_MAX)
        *LIST_PUSH(self->arena, &self->warnings) = arena_strdup(self->arena, warning);
    else
        str_list_add(&self->warnings, "and more", self->arena);
}

static bool is_absent_or(json_object *schema, const char *key, json_type type)
{
    return !json_object_object_get_ex(schema, key, NULL) || json_is(json_get(schema, key), type);
}

static const char *schema_error(json_object *schema)
{
    if (!json_is(schema, json_type_object) ||
        (json_get(schema, "type") && !text_equal(json_str(schema, "type"), "object")))
        return "its input schema is not that of an object";
    if (!is_absent_or(schema, "properties", json_type_object) ||
        !is_absent_or(schema, "required", json_type_array))
        return "its input schema is malformed";
    static const char *const refused[] = {"oneOf", "anyOf", "allOf", "not", "enum"};
    for (size_t i = 0; i < ARRAY_COUNT(refused); i++)
        if (json_get(schema, refused[i]))
            return "model APIs refuse an input schema with oneOf, anyOf, allOf, not or enum at its "
                   "root";
    return NULL;
}

/* The first name of an argument that Anthropic's API refuses, or NULL. */
static const char *illegal_property(json_object *properties)
{
    if (!properties)
        return NULL;
    json_object_object_foreach (properties, name, property) {
        (void)property;
        if (!*name || strlen(name) > PROPERTY_SIZE_MAX || name[strspn(name, TOOL_NAME_BYTES ".")])
            return name;
    }
    return NULL;
}

/* Adds `type` and `properties`, which model APIs require and JSON Schema does not. */
static const char *completed(arena_t *arena, json_object *schema)
{
    json_object_object_add(schema, "type", json_object_new_string("object"));
    if (!json_get(schema, "properties"))
        json_object_object_add(schema, "properties", json_object_new_object());
    return json_text(arena, schema);
}

/* Adds a tool and returns NULL, or returns why the tool is left out. */
static const char *add_tool(tool_list_t *self, arena_t *scratch, const server_t *server,
                            const char *name, json_object *tool)
{
    const char *alias = name_of_tool(scratch, server->name, name);
    if (tool_list_find(self, alias))
        return "it is listed twice";
    json_object *schema = json_parse_object(
        scratch,
        redact_content(scratch, server, json_text(scratch, json_get(tool, "inputSchema"))));
    const char *error = schema_error(schema);
    if (!error)
        error = headers_error(scratch, schema);
    if (error)
        return error;
    const char *property = illegal_property(json_get(schema, "properties"));
    if (property)
        return arena_printf(scratch, "a model API refuses the name of its argument \"%s\"",
                            text_line(scratch, property, NAME_SIZE_MAX));

    const char *text = completed(scratch, schema);
    const char *description = json_str(tool, "description");
    description = redact_content(scratch, server, text_is_blank(description) ? name : description);
    if (strlen(description) > DESCRIPTION_SIZE_MAX)
        description = text_line(scratch, description, DESCRIPTION_SIZE_MAX);
    size_t size = strlen(name) + strlen(description) + strlen(text);
    if (self->tools.count == TOOL_LIST_COUNT_MAX || size > TOOL_LIST_SIZE_MAX - self->size)
        return arena_printf(scratch, "it takes the list past %d tools or %d MiB",
                            TOOL_LIST_COUNT_MAX, TOOL_LIST_SIZE_MAX / MIB);
    arena_t *arena = self->arena;
    self->size += size;
    *LIST_PUSH(arena, &self->tools) =
        (server_tool_t){arena_strdup(arena, alias), arena_strdup(arena, name),
                        arena_strdup(arena, description), arena_strdup(arena, text)};
    return NULL;
}

static int compare_aliases(const void *one, const void *other)
{
    return strcmp(((const server_tool_t *)one)->alias, ((const server_tool_t *)other)->alias);
}

const char *tool_list_add_page(tool_list_t *self, const server_t *server, json_object *page)
{
    arena_t *scratch = arena_new();
    json_object *tools = json_get(page, "tools");
    if (!json_is(tools, json_type_array))
        warn(self, "a page that has no list of tools");
    const char *cursor = json_str(page, "nextCursor");
    bool goes_round = cursor && str_list_has(&self->cursors, hash_text(scratch, cursor));
    size_t count = json_count(tools);
    /* One more than fits is enough to warn about the rest. */
    for (size_t i = 0; i < count && i <= TOOL_LIST_COUNT_MAX; i++) {
        const char *name = json_str(json_at(tools, i), "name");
        const char *error = NULL;
        if (text_is_blank(name))
            warn(self, "a tool that has no name");
        else if (!goes_round || !tool_list_find(self, name_of_tool(scratch, server->name, name)))
            error = add_tool(self, scratch, server, name, json_at(tools, i));
        if (error)
            warn(self, arena_printf(scratch, "\"%s\", since %s",
                                    text_line(scratch, name, NAME_SIZE_MAX), error));
        arena_clear(scratch);
    }
    if (self->tools.count)
        qsort(self->tools.items, self->tools.count, sizeof *self->tools.items, compare_aliases);

    size_t number = self->cursors.count + 1;
    if (cursor && (goes_round || number == TOOL_LIST_PAGE_COUNT_MAX)) {
        warn(self, arena_printf(scratch, "all after page %zu%s", number,
                                goes_round ? ", whose cursor repeats an earlier one" : ""));
        cursor = NULL;
    }
    if (cursor)
        *LIST_PUSH(self->arena, &self->cursors) = hash_text(self->arena, cursor);
    arena_destroy(&scratch);
    return cursor;
}

const server_tool_t *tool_list_find(const tool_list_t *self, const char *alias)
{
    LIST_EACH (tool, &self->tools)
        if (text_equal(tool->alias, alias))
            return tool;
    return NULL;
}

void server_tool_put(const server_tool_t *self, buf_t *out)
{
    json_format(out, "{'name':%s,'description':%s,'parameters':%j}", self->alias, self->description,
                self->schema);
}

const char *server_instructions(arena_t *arena, const server_t *server, json_object *result)
{
    const char *text = json_str(result, "instructions");
    if (text_is_blank(text))
        return NULL;
    arena_t *scratch = arena_new();
    text = redact_content(scratch, server, text_repaired(scratch, text, strlen(text)));
    text = arena_strdup(arena, text_excerpt(scratch, text, INSTRUCTIONS_SIZE_MAX, "here"));
    arena_destroy(&scratch);
    return text;
}
