/* What the config and this process's environment mean for one prompt. */
#pragma once

#include "store/config.h"

/* This process's environment, less the model keys. */
str_list_t settings_environment(arena_t *arena, const config_t *config);

/* For this model, or with NULL the default one. If the model cannot be used it fails with the way
 * out, and leaves all that a prompt with no model needs: the rules and the environment. */
int settings_make(arena_t *arena, const config_t *config, const char *model, settings_t *settings,
                  secrets_t *secrets, err_t *err);

/* The same for a hosted agent, which gets no model and no key. */
int settings_for_agent(arena_t *arena, const config_t *config, const char *agent,
                       settings_t *settings, secrets_t *secrets, err_t *err);

/* The proxy that an environment names for this URL, or NULL. */
const char *settings_proxy(const str_list_t *env, const char *url);
