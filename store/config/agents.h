/* The other vendors' agents that a session can host: the config's, and the built-in ones. */
#pragma once

#include "store/config/config.h"

enum { AGENT_START_MS_DEFAULT = 30 * 1000, AGENT_IDLE_MS_DEFAULT = 10 * 60 * 1000 };

/* The names of the config's hosted agents, and then of the built-in ones. */
str_list_t agents_names(arena_t *arena, const config_t *config);

/* The config's entry of this name, or else the built-in one. Its `env` is as for a server. */
int agents_find(arena_t *arena, const config_t *config, const char *name, server_t *program,
                err_t *err);

/* Advice for the end of an error message. `hint`, the agent's own words, may be NULL. */
NEVER_NULL const char *agents_how_to_install(arena_t *arena, const char *name);
NEVER_NULL const char *agents_how_to_log_in(arena_t *arena, const char *name, const char *hint);
