/* The names under which the model knows a server's tools: mcp__SERVER__TOOL. A part that an API
 * would refuse is respelt, cut, and given a hash of itself. So a name depends on nothing else that
 * is listed, and a rule for it never comes to mean another tool. */
#pragma once

#include "proto/base/arena.h"

/* The start of all of one server's names, and of no other's. */
NEVER_NULL char *name_prefix(arena_t *arena, const char *server);

NEVER_NULL char *name_of_tool(arena_t *arena, const char *server, const char *tool);
