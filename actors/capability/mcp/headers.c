#include "actors/capability/mcp/headers.h"

#include "proto/base/hash.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "store/config/mcp_servers.h"

#include <ctype.h>
#include <json-c/linkhash.h>
#include <string.h>

#define ANNOTATION "x-mcp-header"
#define WRAPPED_START "=?base64?"
#define WRAPPED_END "?="

static bool is_plain(const char *value)
{
    for (const char *at = value; *at; at++)
        if (*at < ' ' || *at > '~')
            return false;
    return *value && *value != ' ' && !text_ends(value, " ") &&
           !(text_starts(value, WRAPPED_START) && text_ends(value, WRAPPED_END));
}

char *header_encode(arena_t *arena, const char *name, const char *value)
{
    if (is_plain(value))
        return arena_printf(arena, "%s: %s", name, value);
    return arena_printf(arena, "%s: " WRAPPED_START "%s" WRAPPED_END, name,
                        hash_base64(arena, value, strlen(value)));
}

/* Checking a schema. */

typedef struct {
    json_object *schema;
    enum { AT_ROOT, AT_ARGUMENT, ELSEWHERE } place; /* only `properties` lead to an argument */
} part_t;

typedef LIST_OF(part_t) part_list_t;

static void add_members(arena_t *arena, part_list_t *parts, json_object *schemas,
                        bool are_arguments)
{
    if (!json_is(schemas, json_type_object))
        return;
    json_object_object_foreach (schemas, name, schema) {
        (void)name;
        *LIST_PUSH(arena, parts) = (part_t){schema, are_arguments ? AT_ARGUMENT : ELSEWHERE};
    }
}

/* Adds the schemas that are directly inside this one. What `default` or `examples` hold is none. */
static void add_parts(arena_t *arena, part_list_t *parts, part_t outer)
{
    static const char *const maps[] = {"patternProperties", "dependentSchemas", "$defs",
                                       "definitions"};
    static const char *const others[] = {"items",
                                         "prefixItems",
                                         "contains",
                                         "additionalProperties",
                                         "unevaluatedProperties",
                                         "unevaluatedItems",
                                         "propertyNames",
                                         "oneOf",
                                         "anyOf",
                                         "allOf",
                                         "not",
                                         "if",
                                         "then",
                                         "else"};
    add_members(arena, parts, json_get(outer.schema, "properties"), outer.place != ELSEWHERE);
    for (size_t i = 0; i < ARRAY_COUNT(maps); i++)
        add_members(arena, parts, json_get(outer.schema, maps[i]), false);
    for (size_t i = 0; i < ARRAY_COUNT(others); i++) {
        json_object *inner = json_get(outer.schema, others[i]);
        if (json_is(inner, json_type_object))
            *LIST_PUSH(arena, parts) = (part_t){inner, ELSEWHERE};
        for (size_t j = 0; j < json_count(inner); j++)
            *LIST_PUSH(arena, parts) = (part_t){json_at(inner, j), ELSEWHERE};
    }
}

/* `taken` has the names of the headers so far, in lower case. */
static const char *annotation_error(arena_t *arena, part_t part, map_t *taken)
{
    bytes_t name = json_bytes(part.schema, ANNOTATION);
    const char *type = json_str(part.schema, "type");
    if (!name.size || servers_header_name_size(name.data) != name.size)
        return "an " ANNOTATION " of its is no name for a header";
    if (part.place != AT_ARGUMENT)
        return "an " ANNOTATION " of its is not on an argument that `properties` alone lead to";
    if (!text_equal(type, "string") && !text_equal(type, "integer") && !text_equal(type, "boolean"))
        return "an " ANNOTATION " of its is not on a string, an integer or a boolean";
    char *key = arena_strdup(arena, name.data);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (map_get(taken, key))
        return "two of its arguments have the same " ANNOTATION;
    map_put(taken, key, key);
    return NULL;
}

const char *headers_error(arena_t *arena, json_object *schema)
{
    map_t *taken = map_new();
    part_list_t parts = {0};
    *LIST_PUSH(arena, &parts) = (part_t){schema, AT_ROOT};
    const char *error = NULL;
    for (size_t i = 0; i < parts.count && !error; i++) {
        if (json_object_object_get_ex(parts.items[i].schema, ANNOTATION, NULL))
            error = annotation_error(arena, parts.items[i], taken);
        add_parts(arena, &parts, parts.items[i]);
    }
    map_destroy(&taken, NULL);
    return error;
}

/* The headers of a call. */

typedef struct {
    json_object *schema;
    json_object *value;
} argument_t;

str_list_t headers_of_arguments(arena_t *arena, json_object *schema, json_object *arguments)
{
    str_list_t headers = {0};
    LIST_OF(argument_t) all = {0};
    *LIST_PUSH(arena, &all) = (argument_t){schema, arguments};
    for (size_t i = 0; i < all.count; i++) {
        argument_t one = all.items[i];
        const char *name = json_str(one.schema, ANNOTATION);
        if (json_is(one.value, json_type_object)) {
            json_object_object_foreach (one.value, key, member)
                *LIST_PUSH(arena, &all) =
                    (argument_t){json_get(json_get(one.schema, "properties"), key), member};
        } else if (one.value && !json_is(one.value, json_type_array) && name && *name &&
                   !name[servers_header_name_size(name)]) {
            *LIST_PUSH(arena, &headers) =
                header_encode(arena, arena_printf(arena, "Mcp-Param-%s", name),
                              json_object_get_string(one.value));
        }
    }
    return headers;
}
