/* `hooks`, in Claude Code's format, as the config and a project's files have it. */
#pragma once

#include "store/config/reader.h"

/* Lists every hook. It does not fail: each malformed part is listed as a hook that is `broken`. */
config_hook_list_t hooks_read(reader_t *self, const char *key, json_object *value);

/* The same for the config, where a broken hook is an error. */
read_fn read_hooks; /* config_hook_list_t */

/* Adds those that have no flaw to a prompt, but for any that it has already. */
void hooks_add(arena_t *arena, const config_hook_list_t *hooks, settings_t *settings,
               secrets_t *secrets);
