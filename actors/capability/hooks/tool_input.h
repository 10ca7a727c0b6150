/* A call's input in Claude Code's words, which are those that scripts expect, and back again. A
 * parameter that it lacks keeps troupe's name. These functions block on the file system. */
#pragma once

#include "proto/policy/policy.h"

/* An object, which the arena owns. Its paths are absolute, and good outside the sandbox. */
json_object *tool_input_for_hooks(arena_t *arena, const policy_t *policy,
                                  const tool_called_event_t *called);

/* The input that takes the call's place, or NULL if the tool cannot take it. */
const char *tool_input_from_hook(arena_t *arena, const policy_t *policy,
                                 const tool_called_event_t *called, json_object *given, err_t *err);
