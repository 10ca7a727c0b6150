/* Which model to use, and what is known of it: a dated table, with the config's figures on top. */
#pragma once

#include "store/config/config.h"

#define MODELS_DATE "December 2026"

/* The model for a session that has none: TROUPE_MODEL, the config's, or the default of the first
 * provider with a key. NULL, with how to set one, if there is none. */
const char *models_default(arena_t *arena, const config_t *config, err_t *err);

/* A model's limits and prices. Unknown figures are zero. */
config_model_t models_describe(const config_t *config, const char *name);

typedef LIST_OF(config_model_t) model_list_t;
model_list_t models_describe_each(arena_t *arena, const config_t *config, const str_list_t *names);

/* The config's models, and those of the table whose provider has a key. */
str_list_t models_available(arena_t *arena, const config_t *config);
