/* The tool definitions of a `context` event, parsed. Most sessions have the same tools, so a
 * toolset is shared and reference-counted. */
#pragma once

#include "proto/base/list.h"

typedef struct {
    const char *name;
    const char *description;
    const char *parameters; /* JSON */
} tool_spec_t;

typedef LIST_OF(tool_spec_t) tool_spec_list_t;

typedef struct {
    const char *text;
    tool_spec_list_t specs; /* empty if the text cannot be parsed */
} toolset_t;

NEVER_NULL const toolset_t *toolset_acquire(const char *text);
void toolset_release(const toolset_t **self_p);
