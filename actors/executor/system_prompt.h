/* What the model is told before the conversation. */
#pragma once

#include "proto/wire/types.h"

/* It depends on nothing that changes in a session's life but the instructions, which may be NULL,
 * so that the provider's cache and its signed reasoning stay valid. */
NEVER_NULL char *system_prompt(arena_t *arena, const session_t *session, const char *instructions);
