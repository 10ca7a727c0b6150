/* The events that start and end an occasion's hooks. These functions block on the file system. */
#pragma once

#include "actors/capability/hooks/launch.h"

event_t hook_events_started(const hook_context_t *context, const char *ledger, arena_t *arena);

/* The notices and the `hook.ended`, once no hook is waited for. `failure` may say why none could
 * be tried. */
event_list_t hook_events_ended(const hook_context_t *context, const launch_list_t *launches,
                               const char *failure, arena_t *arena);
