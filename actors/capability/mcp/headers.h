/* The HTTP headers in which a modern server wants parts of a message repeated, for its proxies. */
#pragma once

#include "proto/base/json.h"
#include "proto/base/list.h"

/* "Name: value", with the value in base64 unless it is plain ASCII. */
NEVER_NULL char *header_encode(arena_t *arena, const char *name, const char *value);

/* Why a tool's input schema breaks the rules for `x-mcp-header`, or NULL. */
const char *headers_error(arena_t *arena, json_object *schema);

/* One for each argument whose schema has an `x-mcp-header`. */
str_list_t headers_of_arguments(arena_t *arena, json_object *schema, json_object *arguments);
