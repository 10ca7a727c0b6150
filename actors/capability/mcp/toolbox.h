/* One server's tools, gathered from the pages of its list and made fit for any model API. One that
 * cannot be is left out, since it would fail every request. */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

enum { TOOLBOX_PAGE_COUNT_MAX = 100, TOOLBOX_COUNT_MAX = 1000, TOOLBOX_SIZE_MAX = 2 * MIB };

typedef struct {
    const char *alias; /* the model's name for it */
    const char *name;
    const char *description;
    const char *schema;
} server_tool_t;

typedef struct {
    arena_t *arena;
    LIST_OF(server_tool_t) tools; /* by alias */
    str_list_t complaints;        /* what was left out and why; of many, the first */
    size_t page_count;
    size_t size;
} toolbox_t;

NEVER_NULL toolbox_t *toolbox_new(void);
void toolbox_destroy(toolbox_t **self_p);

/* Takes a result of `tools/list`, and gives the cursor of the page to ask for next, or NULL. */
const char *toolbox_add_page(toolbox_t *self, const server_t *server, json_object *page);

/* By its alias, or NULL. */
const server_tool_t *toolbox_find(const toolbox_t *self, const char *alias);

/* Appends its tools to an open array, in the form of a `context` event. */
void toolbox_put(const toolbox_t *self, buf_t *out);
