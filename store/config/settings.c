#include "store/config/settings.h"

#include "proto/base/text.h"
#include "store/config/agents.h"
#include "store/config/mcp_servers.h"
#include "store/config/models.h"
#include "store/config/provider.h"
#include "store/config/redact.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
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

/* Reads the umask from /proc, since umask() would change it for a moment in every thread. */
static maybe_t own_umask(void)
{
    maybe_t mask = {0};
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[KIB]; status && !mask.known && fgets(line, sizeof line, status);)
        if (text_starts(line, "Umask:"))
            mask = (maybe_t){true, strtol(line + strlen("Umask:"), NULL, 8)};
    if (status)
        fclose(status);
    return mask;
}

static void add_keys(arena_t *arena, secrets_t *secrets, str_list_t keys)
{
    LIST_EACH (key, &keys)
        redact_add_key(arena, secrets, text_repaired(arena, *key, strlen(*key)));
}

secrets_t settings_of_client(arena_t *arena, const config_t *config)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    secrets_t secrets = {.env = settings_environment(arena, config),
                         .umask = own_umask(),
                         .nofile = (int64_t)files.rlim_cur};
    add_keys(arena, &secrets, provider_keys_in_environment(arena, config));
    return secrets;
}

mode_t settings_umask(const secrets_t *secrets)
{
    return secrets->umask.known ? (mode_t)secrets->umask.value & ACCESSPERMS : USUAL_UMASK;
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

/* Records the proxy and CA settings as curl would read them, since the executor has neither the
 * client's environment nor its working folder. */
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
    *secrets = settings_of_client(arena, config);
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
    bool is_usable = provider && provider_key(provider, arena, config, &key, err) == 0;
    add_keys(arena, secrets, provider_keys_of_others(arena, config, provider));
    if (!is_usable)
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
    redact_add_key(arena, secrets, key);
    add_route(arena, secrets);
    return add_servers(arena, config, settings, secrets, err);
}

int settings_for_agent(arena_t *arena, const config_t *config, const char *agent,
                       settings_t *settings, secrets_t *secrets, err_t *err)
{
    start_with(arena, config, settings, secrets);
    add_keys(arena, secrets, provider_keys_of_others(arena, config, NULL));
    if (agents_find(arena, config, agent, &secrets->agent, err) != 0)
        return -1;
    settings->start_ms = config->hosting.start_ms;
    settings->idle_ms = config->hosting.idle_ms;
    return add_servers(arena, config, settings, secrets, err);
}
