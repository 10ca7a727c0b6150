#include "store/settings.h"

#include "proto/base/text.h"
#include "store/agents.h"
#include "store/models.h"
#include "store/provider.h"
#include "store/servers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

str_list_t settings_environment(arena_t *arena, const config_t *config)
{
    str_list_t keys = provider_key_variables(arena, config);
    str_list_t env = {0};
    for (char **entry = environ; entry && *entry; entry++) {
        size_t size = strcspn(*entry, "=");
        if ((*entry)[size] && !str_list_has(&keys, arena_copy(arena, *entry, size)))
            *LIST_PUSH(arena, &env) = *entry;
    }
    return env;
}

/* The first value, among variables that end with NULL, that is not empty. */
static const char *first_set(const str_list_t *env, const char *const *names)
{
    for (; *names; names++) {
        LIST_EACH (variable, env) {
            const char *rest = text_starts(*variable, *names) ? *variable + strlen(*names) : "";
            if (rest[0] == '=' && rest[1])
                return rest + 1;
        }
    }
    return NULL;
}

const char *settings_proxy(const str_list_t *env, const char *url)
{
    static const char *const https[] = {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
                                        NULL};
    static const char *const http[] = {"http_proxy", "all_proxy", "ALL_PROXY", NULL};
    return first_set(env, text_starts(url, "https:") ? https : http);
}

/* The variables that curl reads, in its order. The executor has neither them nor this folder. */
static void add_route(arena_t *arena, secrets_t *secrets)
{
    static const char *const exempt[] = {"no_proxy", "NO_PROXY", NULL};
    static const char *const authorities[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE", NULL};
    secrets->proxy = settings_proxy(&secrets->env, secrets->base_url);
    secrets->no_proxy = first_set(&secrets->env, exempt);
    secrets->ca_file = first_set(&secrets->env, authorities);
    char *real = secrets->ca_file ? realpath(secrets->ca_file, NULL) : NULL;
    if (real)
        secrets->ca_file = arena_adopt(arena, real, free);
}

static void start_with(arena_t *arena, const config_t *config, settings_t *settings,
                       secrets_t *secrets)
{
    *settings = (settings_t){.no_resume = !config->resume, .rules = config->permissions};
    *secrets = (secrets_t){.env = settings_environment(arena, config)};
}

static int add_servers(arena_t *arena, const config_t *config, settings_t *settings,
                       secrets_t *secrets, err_t *err)
{
    secrets->servers = servers_of_config(arena, config);
    settings->servers = secrets->servers.count;
    return servers_check(arena, &secrets->servers, err) == 0 ? 0
                                                             : err_wrap(err, "%s", config->path);
}

int settings_make(arena_t *arena, const config_t *config, const char *model, settings_t *settings,
                  secrets_t *secrets, err_t *err)
{
    start_with(arena, config, settings, secrets);
    if (!model)
        model = models_default(arena, config, err);
    const provider_t *provider = model ? provider_of(arena, config, model, err) : NULL;
    const char *key = NULL;
    if (!provider || provider_key(provider, arena, config, &key, err) != 0)
        return -1;

    config_model_t known = models_describe(config, model);
    settings->model = model;
    settings->api = provider->api;
    settings->stall_ms = provider->stall_ms;
    settings->context = known.context;
    settings->output_max = known.output_max;
    settings->price = known.price;
    secrets->base_url = provider->base_url;
    secrets->key = key;
    add_route(arena, secrets);
    return add_servers(arena, config, settings, secrets, err);
}

int settings_for_agent(arena_t *arena, const config_t *config, const char *agent,
                       settings_t *settings, secrets_t *secrets, err_t *err)
{
    start_with(arena, config, settings, secrets);
    if (agents_find(arena, config, agent, &secrets->agent, err) != 0)
        return -1;
    settings->start_ms = config->hosting.start_ms;
    settings->idle_ms = config->hosting.idle_ms;
    return add_servers(arena, config, settings, secrets, err);
}
