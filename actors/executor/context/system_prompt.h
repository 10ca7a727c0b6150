/* What the model is told before the conversation. */
#pragma once

#include "proto/wire/types.h"

/* The same inputs give the same bytes, which keeps the provider's cache and its signed reasoning
 * valid. `opening` is the situation in which the conversation began, and `instructions` may be
 * NULL. */
NEVER_NULL char *system_prompt(arena_t *arena, const session_t *session,
                               const situation_event_t *opening, const char *instructions);

/* A mode's name and what it allows, with the sandbox if that is on, in words for the model. */
NEVER_NULL const char *system_prompt_mode(arena_t *arena, const situation_event_t *situation);

/* A sentence on the session's further folders. */
NEVER_NULL const char *system_prompt_folders(arena_t *arena, const str_list_t *folders);

/* How many files had uncommitted changes, as a sentence. */
const char *system_prompt_uncommitted(arena_t *arena, const situation_event_t *situation);
