/* One server's tools, gathered from the pages of its list and made acceptable to every model API. A
 * tool that cannot be made so is left out, since it would fail every request. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

enum { TOOL_LIST_PAGE_COUNT_MAX = 100, TOOL_LIST_COUNT_MAX = 1000, TOOL_LIST_SIZE_MAX = 2 * MIB };

typedef struct {
    const char *alias; /* the model's name for it */
    const char *name;
    const char *description;
    const char *schema;
} server_tool_t;

typedef struct {
    arena_t *arena;
    LIST_OF(server_tool_t) tools; /* by alias */
    str_list_t warnings;          /* what was left out and why; of many, the first */
    str_list_t cursors;           /* the hashes of those that its pages have given */
    size_t size;
} tool_list_t;

/* The name under which the model knows a server's tool: mcp__SERVER__TOOL. A part that an API
 * would refuse is respelt, cut, and given a hash of itself. So a name depends on nothing else that
 * is listed, and a rule for it never comes to mean another tool. */
NEVER_NULL char *name_of_tool(arena_t *arena, const char *server, const char *tool);

/* The start of all of one server's names, and of no other's. */
NEVER_NULL char *name_prefix(arena_t *arena, const char *server);

NEVER_NULL tool_list_t *tool_list_new(void);
void tool_list_destroy(tool_list_t **self_p);

/* Takes a result of `tools/list`, and gives the cursor of the page to ask for next, or NULL. */
const char *tool_list_add_page(tool_list_t *self, const server_t *server, json_object *page);

/* The tool with this alias, or NULL. */
const server_tool_t *tool_list_find(const tool_list_t *self, const char *alias);

/* Appends a tool in the form of a `context` event. */
void server_tool_put(const server_tool_t *self, buf_t *out);

/* What a server says of how to use its tools, in a result of `initialize` or `server/discover`:
 * bounded, and without its secrets. NULL if it says nothing. */
const char *server_instructions(arena_t *arena, const server_t *server, json_object *result);
