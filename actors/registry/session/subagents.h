/* Subagents. Each is a session of its own, whose job lasts until it has no turn and no
 * subagent left. What one session's change
 * means for its parent or its subagents is saved in the same transaction, so the two never differ.
 */
#pragma once

#include "actors/registry/session/txn.h"
#include "proto/base/json.h"

/* The `agent` tool. */
void family_run_agent(change_t *change, const char *call, json_object *input);

/* For a change that has just been saved. Downwards go new subagents, stops, pauses, modes and
 * rules; upwards go requests, what has been spent, and the end of the job. */
void family_follow_up(const change_t *saved);
