/* What the config and this process's environment mean for one prompt. */
#pragma once

#include "store/config/config.h"

#include <sys/types.h>

/* This process's environment, less the model keys and the providers' secret headers. */
str_list_t settings_environment(arena_t *arena, const config_t *config);

/* What a program that is run for this client needs of it: that environment, its umask and its
 * limits on open files and memory; the keys that were taken out, to mask; and how the user is
 * notified. */
secrets_t settings_of_client(arena_t *arena, const config_t *config);

enum { USUAL_UMASK = 022 };

/* The client's umask, or the usual one if it sent none. */
mode_t settings_umask(const secrets_t *secrets);

/* Makes a prompt's settings and secrets for the model, effort and fallbacks of `chosen`, or for the
 * defaults of those that it lacks. If the model cannot be used it fails, but still fills in the
 * rules and settings_of_client. A fallback that cannot be used is left out, with a warning. */
int settings_make(arena_t *arena, const config_t *config, const setup_t *chosen,
                  settings_t *settings, secrets_t *secrets, str_list_t *warnings, err_t *err);

/* Gives the kinds of subagent in such settings the full names of their models, and adds those
 * models and their routes. A kind whose model is not at hand is left with none. */
void settings_add_kind_models(arena_t *arena, const config_t *config, settings_t *settings,
                              secrets_t *secrets);

/* As settings_make, for a hosted agent, which gets no model and no key to use. */
int settings_for_agent(arena_t *arena, const config_t *config, const char *agent,
                       settings_t *settings, secrets_t *secrets, err_t *err);

/* The proxy that an environment names for this URL, or NULL. This machine is reached without. */
const char *settings_proxy(arena_t *arena, const str_list_t *env, const char *url);

/* The config's sandbox, whose state is on or off: TROUPE_SANDBOX goes before the file. */
int settings_sandbox(arena_t *arena, const config_t *config, sandbox_t *sandbox, err_t *err);
