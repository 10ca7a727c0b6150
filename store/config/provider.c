#include "store/config/provider.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

enum {
    KEY_COMMAND_S = 60, /* long enough for a person to unlock a password manager */
    OTHER_KEY_COMMAND_S = 3,
    KEY_SIZE_MAX = 64 * KIB,
};

static char *trimmed(arena_t *arena, const char *text, const char *padding)
{
    text += strspn(text, padding);
    size_t size = strlen(text);
    while (size && strchr(padding, text[size - 1]))
        size--;
    return arena_copy(arena, text, size);
}

static const char *plain_url(arena_t *arena, const char *value)
{
    return trimmed(arena, value, SPACES "/");
}

/* As Ollama reads it: [SCHEME://][HOST][:PORT][/PATH], perhaps in quotes. With a scheme and no
 * port, the port is the scheme's. */
static const char *ollama_url(arena_t *arena, const char *value)
{
    const char *rest = trimmed(arena, value, SPACES "\"'/");
    const char *mark = strstr(rest, "://");
    const char *scheme = mark ? arena_copy(arena, rest, (size_t)(mark - rest)) : "http";
    rest = mark ? mark + strlen("://") : rest;
    const char *path = strchrnul(rest, '/');
    const char *host = arena_copy(arena, rest, (size_t)(path - rest));
    if (inet_pton(AF_INET6, host, &(struct in6_addr){0}) == 1)
        host = arena_printf(arena, "[%s]", host);
    bool has_port = mark || (strchr(host, ':') && !text_ends(host, "]"));
    return arena_printf(arena, "%s://%s%s%s%s/v1", scheme, strcspn(host, ":") ? "" : "127.0.0.1",
                        host, has_port ? "" : ":11434", path);
}

/* A new provider of a known API is one more row. */
static const provider_t built_in[] = {
    {.name = "openai",
     .api = API_RESPONSES,
     .base_url = "https://api.openai.com/v1",
     .url_env = "OPENAI_BASE_URL",
     .key_env = "OPENAI_API_KEY",
     .default_model = "openai/gpt-6.1-sol"},
    {.name = "anthropic",
     .api = API_ANTHROPIC,
     .base_url = "https://api.anthropic.com",
     .url_env = "ANTHROPIC_BASE_URL",
     .key_env = "ANTHROPIC_API_KEY",
     .default_model = "anthropic/claude-sonnet-5-5"},
    {.name = "ollama",
     .api = API_CHAT,
     .base_url = "http://127.0.0.1:11434/v1",
     .url_env = "OLLAMA_HOST",
     .read_url = ollama_url},
    {.name = "openrouter",
     .api = API_CHAT,
     .base_url = "https://openrouter.ai/api/v1",
     .key_env = "OPENROUTER_API_KEY",
     .default_model = "openrouter/anthropic/claude-sonnet-5.5"},
};

/* Points a provider at another server, which may need no key and seldom speaks Responses. */
static void move_to(provider_t *self, const char *base_url, const char *url_env)
{
    self->base_url = base_url;
    self->url_env = url_env;
    self->needs_key = false;
    if (self->api == API_RESPONSES)
        self->api = API_CHAT;
}

static void override(provider_t *self, arena_t *arena, const config_provider_t *given)
{
    if (given->base_url)
        move_to(self, plain_url(arena, given->base_url), NULL);
    if (given->api)
        self->api = given->api;
    if (given->key_env || given->key_command) {
        self->key_env = given->key_env;
        self->key_command = given->key_command;
        self->needs_key = true;
    }
    self->stall_ms = given->stall_ms;
}

static provider_t *find(const provider_list_t *providers, const char *name)
{
    LIST_EACH (provider, providers)
        if (text_equal(provider->name, name))
            return provider;
    return NULL;
}

provider_list_t provider_all(arena_t *arena, const config_t *config)
{
    provider_list_t all = {0};
    for (size_t i = 0; i < ARRAY_COUNT(built_in); i++) {
        provider_t *provider = LIST_PUSH(arena, &all);
        *provider = built_in[i];
        provider->needs_key = provider->key_env;
        const char *url = provider->url_env ? getenv(provider->url_env) : NULL;
        if (url && !text_is_blank(url))
            move_to(provider, (provider->read_url ? provider->read_url : plain_url)(arena, url),
                    provider->url_env);
        else
            provider->url_env = NULL;
    }
    LIST_EACH (given, &config->providers) {
        provider_t *provider = find(&all, given->name);
        if (!provider) {
            provider = LIST_PUSH(arena, &all);
            *provider = (provider_t){.name = given->name, .api = API_CHAT};
        }
        override(provider, arena, given);
    }
    return all;
}

const provider_t *provider_of(arena_t *arena, const config_t *config, const char *model, err_t *err)
{
    provider_list_t all = provider_all(arena, config);
    const char *name = arena_copy(arena, model, strcspn(model, "/"));
    const provider_t *provider = find(&all, name);
    if (!provider) {
        str_list_t names = {0};
        LIST_EACH (known, &all)
            *LIST_PUSH(arena, &names) = known->name;
        err_set(err,
                "the model %s has an unknown provider; use one of %s, or add \"%s\" to "
                "\"providers\" in %s%s",
                model, str_list_join(&names, ", ", arena), name, config->path,
                typo_hint(arena, name, &names));
    } else if (!provider->base_url) {
        err_set(err, "%s: \"providers.%s\" needs a \"base_url\"", config->path, name);
    } else if (!config_is_url(provider->base_url)) {
        err_set(err, "%s must be an address that starts with http:// or https:// and has no spaces",
                provider->url_env);
    } else {
        return provider;
    }
    return NULL;
}

static const char *key_from_env(const provider_t *self)
{
    const char *value = self->key_env ? getenv(self->key_env) : NULL;
    return text_is_blank(value) ? NULL : value;
}

bool provider_has_key(const provider_t *self)
{
    return key_from_env(self) || self->key_command;
}

/* The first line that the command prints. It runs beside the config, so that nothing in a workspace
 * can stand in for it. */
static int key_from_command(const provider_t *self, arena_t *arena, const config_t *config,
                            int64_t limit_s, const char **key, err_t *err)
{
    capture_t capture = {
        .argv = (const char *[]){"/bin/sh", "-c", self->key_command, NULL},
        .cwd = file_parent(arena, config->path),
        .timeout_ms = limit_s * SECOND_MS,
        .output_max = KEY_SIZE_MAX,
    };
    captured_t result;
    if (spawn_capture(arena, &capture, &result, err) != 0)
        return -1;
    if (result.cut)
        return err_set(err, "it printed more than %d bytes", KEY_SIZE_MAX);
    const char *output = trimmed(arena, result.output.data, SPACES);
    *key = arena_copy(arena, output, strcspn(output, "\n"));
    if (result.exit == 0)
        return **key ? 0 : err_set(err, "it printed nothing");
    const char *said =
        text_redact(arena, text_redact(arena, result.errors, *key), self->key_command);
    return err_set(err, "it exited with %d%s%s", result.exit, *said ? ": " : "",
                   text_line(arena, said, KIB));
}

int provider_key(const provider_t *self, arena_t *arena, const config_t *config, const char **key,
                 err_t *err)
{
    *key = key_from_env(self);
    if (!*key && self->key_command &&
        key_from_command(self, arena, config, KEY_COMMAND_S, key, err) != 0)
        return err_wrap(err, "%s: \"providers.%s.key_command\" gave no key", config->path,
                        self->name);
    if (!*key && !self->needs_key)
        return 0;
    if (!*key) {
        /* A `key_env` with lower-case letters may be the key itself, pasted in the wrong place. */
        bool is_name = !strpbrk(self->key_env, "abcdefghijklmnopqrstuvwxyz");
        return err_set(
            err, "the provider %s has no key; set %s, or give it a \"key_command\" in %s",
            self->name, is_name ? self->key_env : "the variable that its \"key_env\" names",
            config->path);
    }
    *key = trimmed(arena, *key, SPACES);
    for (const char *at = *key; *at; at++)
        if (!isprint((unsigned char)*at))
            return err_set(err,
                           "the key of the provider %s has a line break or another character "
                           "that no key has; copy it again",
                           self->name);
    return 0;
}

str_list_t provider_key_variables(arena_t *arena, const config_t *config)
{
    str_list_t names = {0};
    for (size_t i = 0; i < ARRAY_COUNT(built_in); i++)
        if (built_in[i].key_env)
            str_list_add(&names, built_in[i].key_env, arena);
    LIST_EACH (given, &config->providers)
        if (given->key_env)
            str_list_add(&names, given->key_env, arena);
    return names;
}

str_list_t provider_keys_in_environment(arena_t *arena, const config_t *config)
{
    str_list_t names = provider_key_variables(arena, config);
    str_list_t keys = {0};
    LIST_EACH (name, &names) {
        const char *value = getenv(*name);
        if (value)
            *LIST_PUSH(arena, &keys) = trimmed(arena, value, SPACES);
    }
    return keys;
}

str_list_t provider_keys_of_others(arena_t *arena, const config_t *config, const provider_t *in_use)
{
    provider_list_t all = provider_all(arena, config);
    str_list_t keys = {0};
    LIST_EACH (other, &all) {
        if (!other->key_command || key_from_env(other) ||
            (in_use && text_equal(other->name, in_use->name)))
            continue;
        const char *key = NULL;
        if (key_from_command(other, arena, config, OTHER_KEY_COMMAND_S, &key, &(err_t){0}) == 0)
            *LIST_PUSH(arena, &keys) = trimmed(arena, key, SPACES);
    }
    return keys;
}
