#include "actors/capability/mcp/headers.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "store/config/mcp_servers.h"

#include <json-c/linkhash.h>
#include <string.h>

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
        const char *name = json_str(one.schema, "x-mcp-header");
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
