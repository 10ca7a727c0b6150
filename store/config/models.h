/* Which model to use, and what is known of it: the table in models.json, with the config's figures
 * on top. */
#pragma once

#include "store/config/config.h"

#define MODELS_DATE "December 2026"

/* The PROVIDER/NAME that a name stands for. A short name, which is one without its provider, is
 * looked for among the available models, and then in the whole table. NULL, with the way out, if
 * no model has that name or several do. */
const char *models_resolve(arena_t *arena, const config_t *config, const char *name, err_t *err);

/* The PROVIDER/NAME for a name in a file that was written for another agent, or NULL unless the
 * user has set that model or its provider up. A family, such as sonnet, is the model `in_use` if
 * that is of it, and otherwise its newest, from the same provider if possible. */
const char *models_at_hand(arena_t *arena, const config_t *config, const char *in_use,
                           const char *name);

/* Puts the full names of its model and its fallbacks into a setup. */
int models_resolve_setup(arena_t *arena, const config_t *config, setup_t *setup, err_t *err);

/* What TROUPE_MODEL or else the config gives as the model, or NULL. */
const char *models_name_default(const config_t *config);

/* The model for a session that has none: TROUPE_MODEL, the config's, or the default of the first
 * provider with a key. NULL, with how to set one, if there is none. */
const char *models_default(arena_t *arena, const config_t *config, err_t *err);

/* A model's limits and prices. Unknown figures are zero. */
config_model_t models_describe(const config_t *config, const char *name);
model_list_t models_describe_each(arena_t *arena, const config_t *config, const str_list_t *names);

/* The config's models, and those of the table whose provider has a key. */
str_list_t models_available(arena_t *arena, const config_t *config);

/* The full names that start with what has been typed; or if none does, the short names that do. */
str_list_t models_completions(arena_t *arena, const str_list_t *names, const char *typed);
