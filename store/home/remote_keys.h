/* What executors on other machines need on disk. On the host, in the home's remote/: its own key,
 * the address to listen at, and one file for each key that is allowed. A public key is written as
 * 64 hex digits, which no shell or unit file mangles. */
#pragma once

#include "proto/bus/bus.h"
#include "store/home/home.h"

/* These two validate user input, and an error gives the right form. A key's name has no dot, so
 * that the peer name NAME.ANYTHING can belong to only one key. */
int key_check_name(const char *name, err_t *err);
int key_parse(const char *text, curve_key_t *key, err_t *err);

NEVER_NULL char *key_text(arena_t *arena, const curve_key_t *key);

typedef struct {
    const char *name;
    key_pair_t pair;
} key_file_t;

/* A new key, in a new file of mode 0600. If there is a file, err->number is EEXIST. */
int key_file_make(arena_t *arena, const char *path, const char *name, key_file_t *file, err_t *err);

/* Reads a key file, and refuses one that all users can access. */
int key_file_read(arena_t *arena, const char *path, key_file_t *file, err_t *err);

/* The host's own key, which is made the first time. */
int keys_own(arena_t *arena, const home_t *home, key_pair_t *pair, err_t *err);

/* The address at which to listen for remote executors, or NULL for none. */
int keys_read_endpoint(arena_t *arena, const home_t *home, const char **endpoint, err_t *err);
int keys_set_endpoint(arena_t *arena, const home_t *home, const char *endpoint, err_t *err);

typedef struct {
    const char *name;
    const char *key;
} allowed_t;
typedef LIST_OF(allowed_t) allowed_list_t;

/* A folder of certificates, as zauth reads them. */
NEVER_NULL char *keys_folder(arena_t *arena, const home_t *home);

allowed_list_t keys_allowed(arena_t *arena, const home_t *home);
int keys_allow(arena_t *arena, const home_t *home, const char *name, const curve_key_t *key,
               err_t *err);
int keys_revoke(arena_t *arena, const home_t *home, const allowed_t *allowed, err_t *err);

/* Whether, as of now, this key may be an executor of this valid name: the name under which it is
 * allowed, or that with a dot and more. */
bool keys_admit(arena_t *arena, const home_t *home, const curve_key_t *key, const char *name);
