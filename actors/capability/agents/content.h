/* What an agent shows of a tool call, as the text and the diff of the log's events. */
#pragma once

#include "actors/capability/agents/step.h"

/* A hash of the update's `toolCallId`, which may be any value. */
NEVER_NULL const char *content_id(step_t *step, json_object *update);

/* The output and the diff in a `tool_call` or its update, bounded in size; NULL if it has none. */
const char *content_output(step_t *step, json_object *update);
const char *content_diff(step_t *step, json_object *update);

/* The update's `rawInput`, if that is an object that is not empty; otherwise NULL. */
const char *content_input(step_t *step, json_object *update);
