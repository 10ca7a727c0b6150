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
    const char *saved_key;   /* from a sign-in; used if no other gives a key */
    const char *token_env;   /* may hold a bearer token, which is then sent in place of a key */
    const char *headers_env; /* may hold headers, one a line */
    bool needs_key;
    int64_t stall_ms;
    maybe_t retry_for_ms;
    str_list_t headers; /* the config's, with their variables not yet expanded */
    const char *body;
    const char *default_model; /* PROVIDER/NAME, or NULL */
} provider_t;

typedef LIST_OF(provider_t) provider_list_t;

/* The built-in providers, and then those that only the config has. */
provider_list_t provider_all(arena_t *arena, const config_t *config);

/* The provider of a model, PROVIDER/NAME. It fails if there is none, or its address is no URL. */
const provider_t *provider_of(arena_t *arena, const config_t *config, const char *model,
                              err_t *err);

bool provider_exists(arena_t *arena, const config_t *config, const char *name);

/* The variable from which the provider has its token or key, or NULL. */
const char *provider_key_source(const provider_t *self);

/* Whether there is such a variable, a key command or a saved key. The command is not run. */
bool provider_has_key(const provider_t *self);

/* How the provider is reached, but for the proxy. It runs `key_command` if need be. The key is NULL
 * if the provider has a token, or has no key and needs none. An error quotes no secret. */
int provider_route(const provider_t *self, arena_t *arena, const config_t *config,
                   model_route_t *route, err_t *err);

/* The names of all the variables that may hold a model's key or token. */
str_list_t provider_key_variables(arena_t *arena, const config_t *config);

/* Those, and the variables that give a provider's headers their secrets. */
str_list_t provider_secret_variables(arena_t *arena, const config_t *config);

/* What those variables hold, and the secrets in every provider's headers and body. */
str_list_t provider_secrets(arena_t *arena, const config_t *config);

/* The keys that the commands of the providers not named in `in_use` give at once. They are wanted
 * only for masking, so a command that fails or waits is passed over. */
str_list_t provider_keys_of_others(arena_t *arena, const config_t *config,
                                   const str_list_t *in_use);
