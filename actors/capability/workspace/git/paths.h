/* Lists of paths as git gives them: as sets, and as text for the log and for the user. */
#pragma once

#include "proto/base/map.h"
#include "proto/wire/types.h"

/* A map that lives in the arena and has these paths, which may be NULL, as its keys and objects. */
NEVER_NULL map_t *paths_set(arena_t *arena, const str_list_t *paths);

str_list_t paths_less(arena_t *arena, const str_list_t *paths, const str_list_t *unwanted);

/* Whether this is a .gitignore. */
bool paths_is_rules(const char *path);

/* The first of these paths, sorted and once each, as valid text; and how many there are. */
paths_t paths_summary(arena_t *arena, str_list_t paths);

/* The paths on one line, cut to a size that suits an error or a notice. */
NEVER_NULL const char *paths_line(arena_t *arena, const str_list_t *paths);
