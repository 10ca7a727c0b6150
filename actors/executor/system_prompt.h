/* What the model is told before the conversation. */
#pragma once

#include "proto/wire/types.h"

/* Of the prompt's inputs only the instructions, which may be NULL, can change during a session.
 * That keeps the provider's cache and its signed reasoning valid. */
NEVER_NULL char *system_prompt(arena_t *arena, const session_t *session, const char *instructions);
