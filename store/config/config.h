/* The user's config.json, read whole and checked. docs/config.md describes each key. */
#pragma once

#include "proto/wire/types.h"

enum { EXECUTOR_COUNT_DEFAULT = 2, EXECUTOR_COUNT_MAX = 64, FALLBACK_COUNT_MAX = 16 };

/* In the next three structs, a key that the file leaves out is zero. */

typedef struct {
    const char *name;
    api_t api;
    const char *base_url;
    const char *key_env;
    const char *key_command;
    int64_t stall_ms;
    maybe_t retry_for_ms;
    str_list_t headers; /* Name: value, with its variables not yet expanded */
    const char *body;   /* a JSON object */
} config_provider_t;

typedef struct {
    const char *name; /* PROVIDER/NAME */
    int64_t context;
    int64_t output_max;
    price_t price;
    model_terms_t terms; /* the file gives its `long_from` and `long_price` */
} config_model_t;

typedef LIST_OF(config_model_t) model_list_t;

/* A plugin, an MCP server or a hosted agent. */
typedef struct {
    const char *name;
    const char *command; /* NULL only for a server with a `url` */
    str_list_t args;
    str_list_t env;     /* NAME=value */
    str_list_t events;  /* of a plugin: the types that it hears, or none for all */
    const char *url;    /* this and the rest, of a server */
    str_list_t headers; /* Name: value */
    oauth_t oauth;
    int64_t limit_ms;
    bool disabled; /* while the file is read; such an entry is then left out of its list */
} config_program_t;

typedef LIST_OF(config_program_t) config_program_list_t;

typedef struct {
    int64_t start_ms;
    int64_t idle_ms;
    bool ignore_rules;
} config_hosting_t;

typedef struct {
    int64_t memory; /* in bytes; 0 for the default */
} config_limits_t;

typedef struct {
    const char *event; /* as the file has it */
    hook_t when;
    hook_command_t run;
    const char *flaw; /* why it cannot run, or NULL */
    bool broken;      /* the flaw is a mistake, and not something that troupe lacks */
} config_hook_t;

typedef LIST_OF(config_hook_t) config_hook_list_t;

typedef struct {
    const char *path;
    const char *model; /* this and each fallback may be a short name */
    str_list_t fallback;
    effort_t effort;
    session_mode_t mode;
    int64_t executors;
    int64_t executor_capacity;
    bool resume;
    bool thoughts; /* the interactive session shows them */
    LIST_OF(config_provider_t) providers;
    model_list_t models;
    rules_t permissions;
    sandbox_t sandbox; /* as the file has it; settings_sandbox gives what holds */
    config_limits_t limits;
    config_program_list_t servers;
    str_list_t disabled_servers;
    config_hook_list_t hooks;
    config_program_list_t agents;
    config_hosting_t hosting;
    config_program_list_t plugins;
    notifier_t notifier;
    str_list_t warnings; /* each names the file */
} config_t;

/* The mode of a new session. `edit` cannot be enforced on a hosted agent, so that gets `ask`. */
session_mode_t config_mode_for(const config_t *config, const char *agent);

/* A missing file, or one with nothing but comments, gives the defaults; so does a failure. An error
 * names the file and the line or key, and quotes no value that could be a secret. */
int config_read(arena_t *arena, const char *path, config_t *config, err_t *err);

/* The same for text that is in memory, with a NUL after it. `path` only names it. */
int config_parse(arena_t *arena, const char *path, bytes_t content, config_t *config, err_t *err);

/* The value of an enum for a name that a person typed, in any case and with any spaces around it;
 * or 0. */
unsigned config_choice(arena_t *arena, const kind_t *kind, const char *name);

/* Whether the name has the form PROVIDER/NAME. */
bool config_is_model_name(const char *name);

/* Whether it starts with http:// or https://, has a host, and has no space or control byte. */
bool config_is_url(const char *url);
