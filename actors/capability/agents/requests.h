/* Writes troupe's messages to an agent. The bookmark stores only a request's kind where its text
 * would be large or contain a secret, and the text is built here when it is sent. */
#pragma once

#include "actors/capability/agents/step.h"
#include "store/home/home.h"

/* The MCP servers that the process is given: a client's, and then those of the config's that have
 * other names. */
server_list_t requests_servers(arena_t *arena, const work_t *work, const secrets_t *secrets,
                               const home_t *home);

/* The line to send for a queued message. NULL if it must not be sent, because its turn has been
 * stopped, or has lost its secrets and so has no `servers`. */
const char *requests_line(arena_t *arena, const hosted_letter_t *letter, const work_t *work,
                          const server_list_t *servers);
