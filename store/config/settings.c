#include "store/config/settings.h"

#include "proto/base/text.h"
#include "proto/net/address.h"
#include "proto/os/environment.h"
#include "proto/session/kinds/stand_in.h"
#include "store/config/agents.h"
#include "store/config/hooks.h"
#include "store/config/mcp_servers.h"
#include "store/config/models.h"
#include "store/config/notifier.h"
#include "store/config/provider.h"
#include "store/config/redact.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

str_list_t settings_environment(arena_t *arena, const config_t *config)
{
    str_list_t keys = provider_secret_variables(arena, config);
    str_list_t all = environment_own(), env = {0};
    LIST_EACH (entry, &all) {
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

mode_t settings_umask(const secrets_t *secrets)
{
    return secrets->umask.known ? (mode_t)secrets->umask.value & ACCESSPERMS : USUAL_UMASK;
}

/* The value of the first of these variables that is not empty. The names end with NULL. */
static const char *first_set(const str_list_t *env, const char *const *names)
{
    const char *value = NULL;
    while (*names && !value)
        value = environment_unless_empty(env, *names++);
    return value;
}

const char *settings_proxy(arena_t *arena, const str_list_t *env, const char *url)
{
    static const char *const https[] = {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY",
                                        NULL};
    static const char *const http[] = {"http_proxy", "all_proxy", "ALL_PROXY", NULL};
    if (address_is_local(address_of(arena, url)))
        return NULL;
    return first_set(env, text_starts(url, "https:") ? https : http);
}

/* Records the proxy's exemptions and the CA file as curl would read them, since the executor has
 * neither the client's environment nor its working folder. */
static void add_network(arena_t *arena, secrets_t *secrets)
{
    static const char *const exempt[] = {"no_proxy", "NO_PROXY", NULL};
    static const char *const authorities[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE", NULL};
    secrets->no_proxy = first_set(&secrets->env, exempt);
    secrets->ca_file = first_set(&secrets->env, authorities);
    char *real = secrets->ca_file ? realpath(secrets->ca_file, NULL) : NULL;
    if (real)
        secrets->ca_file = arena_adopt(arena, real, free);
}

secrets_t settings_of_client(arena_t *arena, const config_t *config)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    secrets_t secrets = {.env = settings_environment(arena, config),
                         .umask = own_umask(),
                         .nofile = (int64_t)files.rlim_cur,
                         .memory_max = config->limits.memory};
    str_list_t known = provider_secrets(arena, config);
    LIST_EACH (secret, &known)
        redact_add_secret(arena, &secrets, text_repaired(arena, *secret, strlen(*secret)));
    secrets.notifier = config->notifier;
    add_network(arena, &secrets);
    return secrets;
}

/* The host and its executors may be in other time zones than the user. */
static int64_t utc_offset_s(void)
{
    struct tm parts;
    return localtime_r(&(time_t){time(NULL)}, &parts) ? parts.tm_gmtoff : 0;
}

int settings_sandbox(arena_t *arena, const config_t *config, sandbox_t *sandbox, err_t *err)
{
    const char *given = getenv("TROUPE_SANDBOX");
    *sandbox = config->sandbox;
    if (!sandbox->state)
        sandbox->state = TOGGLE_ON;
    if (!given || text_is_blank(given))
        return 0;
    toggle_t state = config_choice(arena, &kind_toggle, given);
    if (!state)
        return err_set(err, "TROUPE_SANDBOX must be on or off, not \"%s\"",
                       text_line(arena, text_repaired(arena, given, strlen(given)), NAME_SIZE_MAX));
    sandbox->state = state;
    return 0;
}

static int start_with(arena_t *arena, const config_t *config, settings_t *settings,
                      secrets_t *secrets, err_t *err)
{
    *settings = (settings_t){.no_resume = !config->resume, .rules = config->permissions};
    settings->utc_offset_s = utc_offset_s();
    settings->notifies = notifier_is_set(&config->notifier);
    *secrets = settings_of_client(arena, config);
    return settings_sandbox(arena, config, &settings->sandbox, err);
}

static int add_servers(arena_t *arena, const config_t *config, settings_t *settings,
                       secrets_t *secrets, err_t *err)
{
    secrets->servers = servers_of_config(arena, config);
    settings->servers = secrets->servers.count;
    return servers_check(arena, &secrets->servers, err) == 0 ? 0
                                                             : err_wrap(err, "%s", config->path);
}

/* Finds the models of one prompt, and runs each provider's key command at most once. */
typedef struct {
    arena_t *arena;
    const config_t *config;
    secrets_t *secrets;
    str_list_t providers;      /* those that have been asked for their keys, each once */
    model_route_list_t routes; /* one for each of them */
    str_list_t errors;         /* likewise; NULL where the route is good */
} lookup_t;

static int find_route(lookup_t *self, const provider_t *provider, model_route_t *route, err_t *err)
{
    arena_t *arena = self->arena;
    for (size_t i = 0; i < self->providers.count; i++) {
        if (text_equal(self->providers.items[i], provider->name)) {
            *route = self->routes.items[i];
            return self->errors.items[i] ? err_set(err, "%s", self->errors.items[i]) : 0;
        }
    }
    int result = provider_route(provider, arena, self->config, route, err);
    route->proxy = settings_proxy(arena, &self->secrets->env, provider->base_url);
    redact_add_key(arena, self->secrets, route->key);
    *LIST_PUSH(arena, &self->providers) = provider->name;
    *LIST_PUSH(arena, &self->routes) = *route;
    *LIST_PUSH(arena, &self->errors) = result == 0 ? NULL : arena_strdup(arena, err->text);
    return result;
}

/* `name` is NULL if it could not be resolved, and `err` then says why. */
static int look_up(lookup_t *self, const char *name, fallback_t *model, model_route_t *route,
                   err_t *err)
{
    const provider_t *provider = name ? provider_of(self->arena, self->config, name, err) : NULL;
    if (!provider || find_route(self, provider, route, err) != 0)
        return -1;
    config_model_t known = models_describe(self->config, name);
    *model = (fallback_t){.model = name,
                          .api = provider->api,
                          .context = known.context,
                          .output_max = known.output_max,
                          .price = known.price,
                          .stall_ms = provider->stall_ms,
                          .terms = known.terms};
    model->terms.retry_for_ms = provider->retry_for_ms;
    return 0;
}

static int add_model(lookup_t *self, const char *name, settings_t *settings, err_t *err)
{
    fallback_t model;
    model_route_t route;
    if (look_up(self, name, &model, &route, err) != 0)
        return -1;
    stand_in_model(&model, settings);
    stand_in_route(&route, self->secrets);
    return 0;
}

static void add_fallbacks(lookup_t *self, const setup_t *chosen, settings_t *settings,
                          str_list_t *warnings)
{
    arena_t *arena = self->arena;
    const str_list_t *names = chosen->fallback.count ? &chosen->fallback : &self->config->fallback;
    str_list_t seen = {0};
    *LIST_PUSH(arena, &seen) = settings->model;
    LIST_EACH (given, names) {
        err_t err;
        const char *name = models_resolve(arena, self->config, *given, &err);
        if (name && str_list_has(&seen, name))
            continue;
        *LIST_PUSH(arena, &seen) = name ? name : *given;
        fallback_t model;
        model_route_t route;
        if (look_up(self, name, &model, &route, &err) != 0) {
            *LIST_PUSH(arena, warnings) =
                arena_printf(arena, "the fallback %.200s is left out: %s", *given, err.text);
            continue;
        }
        if (chosen->budget.cost.known && !model.price.input.known)
            *LIST_PUSH(arena, warnings) = arena_printf(
                arena,
                "the fallback %.200s is skipped under --max-cost, since its price is unknown; give "
                "it under \"models\" in the config",
                name);
        *LIST_PUSH(arena, &settings->fallbacks) = model;
        *LIST_PUSH(arena, &self->secrets->routes) = route;
    }
}

int settings_make(arena_t *arena, const config_t *config, const setup_t *chosen,
                  settings_t *settings, secrets_t *secrets, str_list_t *warnings, err_t *err)
{
    if (start_with(arena, config, settings, secrets, err) != 0)
        return -1;
    hooks_add(arena, &config->hooks, settings, secrets);
    lookup_t lookup = {arena, config, .secrets = secrets};
    const char *model = chosen->model ? chosen->model : models_default(arena, config, err);
    int result = add_model(&lookup, model, settings, err);
    if (result == 0)
        add_fallbacks(&lookup, chosen, settings, warnings);
    add_keys(arena, secrets, provider_keys_of_others(arena, config, &lookup.providers));
    if (result != 0)
        return -1;
    settings->effort = chosen->effort ? chosen->effort : config->effort;
    return add_servers(arena, config, settings, secrets, err);
}

/* Records a route that is known already, so that its provider's key command is not run again. */
static void remember_route(lookup_t *self, const char *model, model_route_t route)
{
    *LIST_PUSH(self->arena, &self->providers) = arena_copy(self->arena, model, strcspn(model, "/"));
    *LIST_PUSH(self->arena, &self->routes) = route;
    *LIST_PUSH(self->arena, &self->errors) = NULL;
}

void settings_add_kind_models(arena_t *arena, const config_t *config, settings_t *settings,
                              secrets_t *secrets)
{
    if (!settings->model)
        return;
    lookup_t lookup = {arena, config, .secrets = secrets};
    remember_route(&lookup, settings->model,
                   (model_route_t){secrets->base_url, secrets->key, secrets->proxy,
                                   secrets->headers, secrets->body});
    for (size_t i = 0; i < settings->fallbacks.count; i++)
        remember_route(&lookup, settings->fallbacks.items[i].model, secrets->routes.items[i]);
    str_list_t named = {0};
    LIST_EACH (kind, &settings->kinds)
        if (kind->model)
            str_list_add(&named, kind->model, arena);
    LIST_EACH (given, &named) {
        const char *name = models_at_hand(arena, config, settings->model, *given);
        fallback_t model;
        model_route_t route;
        bool is_usable = look_up(&lookup, name, &model, &route, &(err_t){0}) == 0;
        if (is_usable) {
            *LIST_PUSH(arena, &settings->kind_models) = model;
            *LIST_PUSH(arena, &secrets->kind_routes) = route;
        }
        LIST_EACH (kind, &settings->kinds)
            if (text_equal(kind->model, *given))
                kind->model = is_usable ? name : NULL;
    }
}

int settings_for_agent(arena_t *arena, const config_t *config, const char *agent,
                       settings_t *settings, secrets_t *secrets, err_t *err)
{
    if (start_with(arena, config, settings, secrets, err) != 0)
        return -1;
    add_keys(arena, secrets, provider_keys_of_others(arena, config, &(str_list_t){0}));
    if (agents_find(arena, config, agent, &secrets->agent, err) != 0)
        return -1;
    settings->start_ms = config->hosting.start_ms;
    settings->idle_ms = config->hosting.idle_ms;
    return add_servers(arena, config, settings, secrets, err);
}
