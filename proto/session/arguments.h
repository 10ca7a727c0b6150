/* Puts a model's call into the words of tools.def, or refuses it. The registry does this once, as
 * it logs the call, so rules, requests, clients and the tool all see the same one. */
#pragma once

#include "proto/base/json.h"

enum { FOREGROUND_TIMEOUT_S_MAX = 3600 };

typedef struct {
    const char *name;
    json_object *input; /* an object, or NULL for an empty one */
} invocation_t;

/* Takes other agents' names for tools and arguments, in any case; numbers, flags and arrays in
 * quotes; and null for what is optional. Any other key is a fault. Returns all the faults, in words
 * for the model, and then the call is unchanged; or NULL. An MCP tool's call is always unchanged,
 * and an `mcp_call` becomes one. */
const char *arguments_normalize(arena_t *arena, invocation_t *call);
