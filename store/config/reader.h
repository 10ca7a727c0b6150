/* How the config's values are read: each object has a table of its keys, and each kind of value
 * has one reader. A project's files are read with them too. */
#pragma once

#include "proto/base/json.h"
#include "store/config/config.h"

typedef struct {
    arena_t *arena;
    config_t *config;
    err_t *err;
    str_list_t repeated; /* the keys that an object has twice */
    bool is_foreign; /* another program's file, where only a key near a known one gets a warning */
} reader_t;

/* Checks the value of `key`, a path such as plugins.notify.args, and puts it in `slot`. */
typedef int read_fn(reader_t *self, const char *key, json_object *value, void *slot);

typedef struct {
    const char *name; /* NULL after the last row */
    read_fn *read;
    size_t offset;
} row_t;

read_fn read_nothing;
read_fn read_flag;          /* bool */
read_fn read_disabled;      /* bool, from a key "disabled" or "enabled" */
read_fn read_duration;      /* int64_t, in ms */
read_fn read_duration_or_0; /* maybe_t, likewise */
read_fn read_text;          /* const char * */
read_fn read_command;       /* const char * */
read_fn read_strings;       /* str_list_t */
read_fn read_env;           /* likewise, of NAME=value */
read_fn read_headers;       /* likewise, of Name: value */
read_fn read_oauth;         /* oauth_t */

/* Parses a whole file, which has a NUL after it, and notes the keys that it repeats. */
int reader_parse(reader_t *self, bytes_t content, json_object **value);

int read_string(reader_t *self, const char *key, json_object *value, const char **slot,
                bool (*is_valid)(const char *), const char *what);
int read_enum(reader_t *self, const char *key, json_object *value, unsigned *slot,
              const kind_t *kind);

/* A whole number from 1 to `max`. */
int read_count(reader_t *self, const char *key, json_object *value, int64_t *slot, int max);

/* A member that is null counts as left out. */
int read_object(reader_t *self, const char *key, json_object *value, void *slot, const row_t *rows);

int reader_must_be(reader_t *self, const char *key, const char *what);
void reader_warn(reader_t *self, const char *text);

/* The path of the member `name` of the object at `key`. */
const char *reader_key(reader_t *self, const char *key, const char *name);

/* Fails if the file has this key twice, since the parser would silently drop the first. */
int reader_check_once(reader_t *self, const char *key);

/* NULL for what is no string, or one with a NUL in it. */
const char *reader_string(json_object *value);

bool reader_has_words(const char *text);

/* NAN for what is no number. */
double reader_number(json_object *value);
