/* The secrets of prompts whose work is not over: one file of mode 0600 each, outside every store,
 * since LMDB would keep their bytes in its free pages. The registry writes and deletes them. */
#pragma once

#include "proto/wire/types.h"
#include "store/home/home.h"

/* Returns the file's name once it is on disk. Equal secrets share a file, so most prompts write
 * nothing; `salt` keeps the name from telling what is in it. */
const char *vault_put(arena_t *arena, const home_t *home, const char *salt,
                      const secrets_t *secrets, err_t *err);

/* The name that vault_put would give. */
NEVER_NULL const char *vault_name(arena_t *arena, const char *salt, const secrets_t *secrets);

int vault_get(arena_t *arena, const home_t *home, const char *name, secrets_t *secrets, err_t *err);

str_list_t vault_names(arena_t *arena, const home_t *home);
void vault_delete(arena_t *arena, const home_t *home, const char *name);
