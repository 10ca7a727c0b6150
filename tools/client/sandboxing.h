/* What a client finds out about the sandbox before it sends anything. */
#pragma once

#include "store/config/config.h"

/* Fails if these choices, with what the session has, need a sandbox that cannot run: in `auto`, or
 * for --sandbox. The other modes do without. `auto` also fails in a folder that root could not
 * write in the sandbox. `session` is NULL for a new one. It may block for as long as
 * bubblewrap_check does. */
int sandboxing_check(arena_t *arena, const config_t *config, const session_t *session,
                     const setup_t *chosen, err_t *err);

/* The same for a check, which needs the sandbox in every mode and beside a hosted agent too, unless
 * the sandbox is off. `session` is zeroed for a new one. The error names the `option` that gave the
 * check. */
int sandboxing_check_script(arena_t *arena, const config_t *config, const session_t *session,
                            const setup_t *chosen, const char *option, err_t *err);

/* Whether the sandbox is on for a prompt from this process that chooses nothing. */
bool sandboxing_is_default(arena_t *arena, const config_t *config);
