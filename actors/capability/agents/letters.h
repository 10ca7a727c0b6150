/* What is said to an agent. A stored letter has only its kind where its text would be large or
 * hold a secret. */
#pragma once

#include "actors/capability/agents/step.h"
#include "store/home/home.h"

/* The MCP servers that the process is given: a client's, and then those of the config's that have
 * other names. */
server_list_t letters_servers(arena_t *arena, const work_t *work, const secrets_t *secrets,
                              const home_t *home);

/* Its line; or NULL if it must not be sent, since its turn has been stopped, or has lost its
 * secrets and so has no `servers`. */
const char *letter_text(arena_t *arena, const hosted_letter_t *letter, const work_t *work,
                        const server_list_t *servers);
