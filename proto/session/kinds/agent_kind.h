/* What a kind of subagent may do. A subagent's kind is narrowed by its parent's as it starts, and
 * is logged with it, so no later change to a file or to the parent can widen it. All of it is pure.
 */
#pragma once

#include "proto/session/ruling.h"

#define AGENT_KIND_EXPLORE "explore"

/* The kind with this name, in any case: one of the settings', or else a built-in one. NULL if there
 * is none. With no name it is the general kind, which takes nothing away. */
const agent_kind_t *agent_kind_named(const settings_t *settings, const char *name);

/* The error for a `type` that agent_kind_named does not know. */
NEVER_NULL const char *agent_kind_unknown(arena_t *arena, const settings_t *settings,
                                          const char *name);

/* Applies the rules that name the kind, as agent(explore) does, to the verdict on an `agent` call.
 */
void agent_kind_judge(arena_t *arena, const rules_t *rules, const agent_kind_t *kind,
                      verdict_t *verdict);

/* The kind with only the rights that `above` has too. */
agent_kind_t agent_kind_within(arena_t *arena, const agent_kind_t *kind, const agent_kind_t *above);

/* In a kind's lists of tools, a star matches anything. A zeroed kind has every tool. */
bool agent_kind_has_tool(const agent_kind_t *self, const char *tool);

/* The `tools` of a `context` event, less those that the kind lacks. */
NEVER_NULL const char *agent_kind_catalog(arena_t *arena, const agent_kind_t *self,
                                          const char *catalog);

/* The stricter of this mode and the kind's. */
session_mode_t agent_kind_mode(const agent_kind_t *self, session_mode_t mode);

/* Puts the kind's model and effort, where it has them, into its parent's settings. Under a limit on
 * cost, a model with no price is passed over. */
void agent_kind_apply(const agent_kind_t *self, bool needs_price, settings_t *settings);

/* Leaves in a turn's secrets the route to its own model, and none to another kind's. */
void agent_kind_route(const settings_t *settings, secrets_t *secrets);
