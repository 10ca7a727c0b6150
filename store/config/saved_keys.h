/* Model keys that the user has given at an editor's sign-in. Each is a file of mode 0600 in the
 * home, which the sandbox hides, and counts only for the address for which it was given. */
#pragma once

#include "proto/base/arena.h"
#include "proto/base/err.h"
#include "proto/base/list.h"

/* NULL if there is none for this address. */
const char *saved_key_get(arena_t *arena, const char *base_url);

/* Those of addresses that are not in use too, since they are as secret. */
str_list_t saved_keys_all(arena_t *arena);

int saved_key_put(arena_t *arena, const char *base_url, const char *key, err_t *err);

int saved_keys_forget(arena_t *arena, err_t *err);
