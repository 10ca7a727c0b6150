#include "store/config/provider.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/base/typo.h"
#include "proto/net/address.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "store/config/mcp_servers.h"
#include "store/config/redact.h"
#include "store/config/saved_keys.h"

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
     .default_model = "openai/gpt-6.2-sol"},
    {.name = "anthropic",
     .api = API_ANTHROPIC,
     .base_url = "https://api.anthropic.com",
     .url_env = "ANTHROPIC_BASE_URL",
     .key_env = "ANTHROPIC_API_KEY",
     .token_env = "ANTHROPIC_AUTH_TOKEN",
     .headers_env = "ANTHROPIC_CUSTOM_HEADERS",
     .default_model = "anthropic/claude-sonnet-5-6"},
    {.name = "ollama",
     .api = API_CHAT,
     .base_url = "http://127.0.0.1:11434/v1",
     .url_env = "OLLAMA_HOST",
     .read_url = ollama_url},
    {.name = "openrouter",
     .api = API_CHAT,
     .base_url = "https://openrouter.ai/api/v1",
     .key_env = "OPENROUTER_API_KEY",
     .default_model = "openrouter/anthropic/claude-sonnet-5.6"},
};

/* OpenAI's own servers, and Azure's, take tools for their newer models only through Responses.
 * Azure's older addresses, of one deployment or of all its models, do not have that API. */
static bool speaks_responses(arena_t *arena, const char *url)
{
    static const char *const domains[] = {"api.openai.com", "openai.azure.com", "openai.azure.us",
                                          "cognitiveservices.azure.com", "services.ai.azure.com"};
    address_t address = address_of(arena, url);
    for (size_t i = 0; i < ARRAY_COUNT(domains); i++)
        if (address_is_in(address, domains[i]))
            return !strstr(url, "/deployments/") && !strstr(url, ".com/models");
    return false;
}

/* Points a provider at another server, which may need no key. */
static void move_to(provider_t *self, arena_t *arena, const char *base_url, const char *url_env)
{
    self->base_url = base_url;
    self->url_env = url_env;
    self->needs_key = false;
    if (self->api == API_RESPONSES || self->api == API_CHAT)
        self->api = speaks_responses(arena, base_url) ? API_RESPONSES : API_CHAT;
}

static void override(provider_t *self, arena_t *arena, const config_provider_t *given)
{
    if (given->base_url)
        move_to(self, arena, plain_url(arena, given->base_url), NULL);
    if (given->api)
        self->api = given->api;
    if (given->key_env || given->key_command) {
        self->key_env = given->key_env;
        self->key_command = given->key_command;
        self->token_env = NULL;
        self->needs_key = true;
    }
    self->stall_ms = given->stall_ms;
    self->retry_for_ms = given->retry_for_ms;
    self->headers = given->headers;
    self->body = given->body;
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
            move_to(provider, arena,
                    (provider->read_url ? provider->read_url : plain_url)(arena, url),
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
    LIST_EACH (provider, &all)
        if (provider->base_url && provider->key_env)
            provider->saved_key = saved_key_get(arena, provider->base_url);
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

bool provider_exists(arena_t *arena, const config_t *config, const char *name)
{
    provider_list_t all = provider_all(arena, config);
    return find(&all, name);
}

/* Keys. */

/* NULL if the variable is NULL, unset or blank. */
static const char *value_of(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    return text_is_blank(value) ? NULL : value;
}

const char *provider_key_source(const provider_t *self)
{
    if (value_of(self->token_env))
        return self->token_env;
    return value_of(self->key_env) ? self->key_env : NULL;
}

bool provider_has_key(const provider_t *self)
{
    return provider_key_source(self) || self->key_command || self->saved_key;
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

static int find_key(const provider_t *self, arena_t *arena, const config_t *config,
                    const char **key, err_t *err)
{
    *key = value_of(provider_key_source(self));
    if (!*key && self->key_command &&
        key_from_command(self, arena, config, KEY_COMMAND_S, key, err) != 0)
        return err_wrap(err, "%s: \"providers.%s.key_command\" gave no key", config->path,
                        self->name);
    *key = *key ? *key : self->saved_key;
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

/* Headers. */

static bool is_named(const char *header, const char *name)
{
    size_t size = strcspn(name, ":");
    return strncasecmp(header, name, size) == 0 && header[size] == ':';
}

/* Replaces any header of the same name. */
static void set_header(arena_t *arena, str_list_t *headers, const char *header)
{
    LIST_EACH (old, headers) {
        if (is_named(*old, header)) {
            *old = header;
            return;
        }
    }
    *LIST_PUSH(arena, headers) = header;
}

static str_list_t headers_from_env(const provider_t *self, arena_t *arena)
{
    str_list_t headers = {0};
    const char *lines = value_of(self->headers_env);
    char *rest = arena_strdup(arena, lines ? lines : "");
    for (const char *line; (line = strtok_r(rest, "\n", &rest));)
        if (!text_is_blank(line))
            *LIST_PUSH(arena, &headers) = trimmed(arena, line, SPACES);
    return headers;
}

static int add_headers(const provider_t *self, arena_t *arena, const config_t *config,
                       str_list_t *headers, err_t *err)
{
    str_list_t from_env = headers_from_env(self, arena);
    LIST_EACH (header, &from_env) {
        if (!servers_is_header(*header))
            return err_set(err, "each line of %s must be a header, as in Name: value",
                           self->headers_env);
        set_header(arena, headers, *header);
    }
    LIST_EACH (given, &self->headers) {
        str_list_t variables = {0};
        const char *header = trimmed(arena, servers_expand(arena, *given, ":", &variables), SPACES);
        LIST_EACH (variable, &variables)
            if (!getenv(*variable))
                return err_set(err,
                               "%s: \"providers.%s.headers.%.*s\" names a variable that is not set",
                               config->path, self->name, (int)strcspn(header, ":"), header);
        if (!servers_is_header(header))
            return err_set(err,
                           "%s: one of \"providers.%s.headers\" has an illegal name, or a line "
                           "break in its value",
                           config->path, self->name);
        set_header(arena, headers, header);
    }
    return 0;
}

int provider_route(const provider_t *self, arena_t *arena, const config_t *config,
                   model_route_t *route, err_t *err)
{
    *route = (model_route_t){.base_url = self->base_url, .body = self->body};
    if (find_key(self, arena, config, &route->key, err) != 0)
        return -1;
    if (value_of(self->token_env)) {
        set_header(arena, &route->headers,
                   ARENA_CONCAT(arena, "Authorization: Bearer ", route->key));
        route->key = NULL;
    }
    return add_headers(self, arena, config, &route->headers, err);
}

/* What is to be masked, and kept from commands. */

/* The values of these headers are a feature's or a program's name, or its address. Masking them
 * would hide ordinary text in the user's files. */
static bool is_public(const char *header)
{
    static const char *const names[] = {"anthropic-beta", "anthropic-version", "openai-beta",
                                        "http-referer",   "referer",           "user-agent",
                                        "x-title",        "x-openrouter-title"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (is_named(header, names[i]))
            return true;
    return false;
}

/* Whether this part of the header's value, which may be NULL, is a secret. */
static bool is_secret_in(arena_t *arena, const char *header, const char *part)
{
    const char *name = arena_copy(arena, header, strcspn(header, ":"));
    return !is_public(header) && (text_is_secret(part) || redact_is_credential(name, part));
}

str_list_t provider_key_variables(arena_t *arena, const config_t *config)
{
    str_list_t names = {0};
    for (size_t i = 0; i < ARRAY_COUNT(built_in); i++) {
        if (built_in[i].key_env)
            str_list_add(&names, built_in[i].key_env, arena);
        if (built_in[i].token_env)
            str_list_add(&names, built_in[i].token_env, arena);
    }
    LIST_EACH (given, &config->providers)
        if (given->key_env)
            str_list_add(&names, given->key_env, arena);
    return names;
}

str_list_t provider_secret_variables(arena_t *arena, const config_t *config)
{
    str_list_t names = provider_key_variables(arena, config);
    provider_list_t all = provider_all(arena, config);
    LIST_EACH (provider, &all) {
        if (provider->headers_env)
            str_list_add(&names, provider->headers_env, arena);
        LIST_EACH (header, &provider->headers) {
            str_list_t in_header = {0};
            servers_expand(arena, *header, ":", &in_header);
            LIST_EACH (name, &in_header)
                if (is_secret_in(arena, *header, getenv(*name)))
                    str_list_add(&names, *name, arena);
        }
    }
    return names;
}

/* Adds the value, and its last word, which is the token in a value such as "Bearer TOKEN". */
static void add_header_secrets(arena_t *arena, str_list_t *secrets, const char *header)
{
    if (!strchr(header, ':'))
        return;
    const char *value = trimmed(arena, strchr(header, ':') + 1, SPACES);
    const char *space = strrchr(value, ' ');
    if (is_secret_in(arena, header, value))
        *LIST_PUSH(arena, secrets) = value;
    if (space && is_secret_in(arena, header, space + 1))
        *LIST_PUSH(arena, secrets) = space + 1;
}

str_list_t provider_secrets(arena_t *arena, const config_t *config)
{
    str_list_t names = provider_secret_variables(arena, config);
    str_list_t secrets = {0};
    LIST_EACH (name, &names) {
        const char *value = value_of(*name) ? trimmed(arena, value_of(*name), SPACES) : NULL;
        if (text_is_secret(value))
            *LIST_PUSH(arena, &secrets) = value;
    }
    str_list_t saved = saved_keys_all(arena);
    LIST_EACH (key, &saved)
        if (text_is_secret(*key))
            *LIST_PUSH(arena, &secrets) = *key;
    provider_list_t all = provider_all(arena, config);
    LIST_EACH (provider, &all) {
        str_list_t from_env = headers_from_env(provider, arena);
        LIST_EACH (header, &from_env)
            add_header_secrets(arena, &secrets, *header);
        LIST_EACH (header, &provider->headers)
            add_header_secrets(arena, &secrets, servers_expand(arena, *header, ":", NULL));
        str_list_t in_body = redact_body_credentials(arena, provider->body);
        LIST_PUSH_ALL(arena, &secrets, &in_body);
    }
    return secrets;
}

str_list_t provider_keys_of_others(arena_t *arena, const config_t *config, const str_list_t *in_use)
{
    provider_list_t all = provider_all(arena, config);
    str_list_t keys = {0};
    LIST_EACH (other, &all) {
        if (!other->key_command || provider_key_source(other) || str_list_has(in_use, other->name))
            continue;
        const char *key = NULL;
        if (key_from_command(other, arena, config, OTHER_KEY_COMMAND_S, &key, &(err_t){0}) == 0)
            *LIST_PUSH(arena, &keys) = trimmed(arena, key, SPACES);
    }
    return keys;
}
