/* Globs, with * ? [set] {a,b} and **. One with no slash matches a name at any depth.
 * ripgrep's own --glob cannot serve, since a file that it matches is no longer ignored. */
#pragma once

#include "proto/base/err.h"
#include "proto/base/list.h"

/* One list of names for each choice of the braces. */
typedef LIST_OF(str_list_t) wildcard_t;

/* Appends a pattern for each choice of the braces. False if the list has grown too long. */
bool wildcard_expand(arena_t *arena, const char *pattern, str_list_t *choices);

int wildcard_parse(arena_t *arena, const char *pattern, wildcard_t *self, err_t *err);

bool wildcard_matches(arena_t *arena, const wildcard_t *self, const char *path);
