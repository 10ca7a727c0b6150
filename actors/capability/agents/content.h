/* What an agent shows of a tool call, as the text and the diff of the log's events. */
#pragma once

#include "actors/capability/agents/step.h"

/* A hash of its `toolCallId`, which may be anything. */
NEVER_NULL const char *content_id(step_t *step, json_object *update);

/* Each is of a `tool_call` or its update, and NULL if that has none. They are bounded in size. */
const char *content_output(step_t *step, json_object *update);
const char *content_diff(step_t *step, json_object *update);

/* Its `rawInput`, if that is an object with something in it. */
const char *content_input(step_t *step, json_object *update);
