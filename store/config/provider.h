/* Where models are served: the built-in providers as this process's environment sets them up, with
 * the config's on top. */
#pragma once

#include "store/config/config.h"

typedef struct {
    const char *name;
    api_t api;
    const char *base_url; /* NULL if the config left it out */
    const char *url_env;  /* the variable that gave it, if one did */
    const char *(*read_url)(arena_t *arena, const char *value); /* parses it; NULL for a URL */
    const char *key_env;
    const char *key_command;
    bool needs_key;
    int64_t stall_ms;
    const char *default_model; /* PROVIDER/NAME, or NULL */
} provider_t;

typedef LIST_OF(provider_t) provider_list_t;

provider_list_t provider_all(arena_t *arena, const config_t *config);

/* The provider of a model, PROVIDER/NAME. It fails if there is none, or its address is no URL. */
const provider_t *provider_of(arena_t *arena, const config_t *config, const char *model,
                              err_t *err);

/* Whether the provider's key variable is set or it has a key command. The command is not run. */
bool provider_has_key(const provider_t *self);

/* Runs `key_command` if need be. The key is NULL if the provider has none and needs none. */
int provider_key(const provider_t *self, arena_t *arena, const config_t *config, const char **key,
                 err_t *err);

/* The names of all the variables that may hold a model's key. */
str_list_t provider_key_variables(arena_t *arena, const config_t *config);

/* The keys that those variables hold. */
str_list_t provider_keys_in_environment(arena_t *arena, const config_t *config);

/* The keys that the commands of the providers other than `in_use`, which may be NULL, give at once.
 * They are wanted only for masking, so a command that fails or waits is passed over. */
str_list_t provider_keys_of_others(arena_t *arena, const config_t *config,
                                   const provider_t *in_use);
