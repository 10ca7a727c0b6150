/* Paths made absolute and rid of "." and "..", also where they do not exist. */
#pragma once

#include "proto/base/arena.h"
#include "proto/base/err.h"
#include "proto/base/list.h"
#include "proto/policy/tmp.h"

/* As the kernel sees `path` from the folder `base`: through every link, a dangling one too. NULL
 * for a loop of links or a path that is too long. */
char *resolve_real(arena_t *arena, const char *base, const char *path, err_t *err);

/* The same, and appends how the path was spelled before each link on its way was followed. */
char *resolve_aliased(arena_t *arena, const char *base, const char *path, str_list_t *aliases,
                      err_t *err);

/* The same as a command in the sandbox would follow it, to the form in which that sees it. */
char *resolve_seen(arena_t *arena, const tmp_t *tmp, const char *base, const char *path,
                   str_list_t *aliases, err_t *err);

/* As `cd` sees it, for which ".." undoes the name before it, link or not. */
char *resolve_logical(arena_t *arena, const char *base, const char *path, err_t *err);

/* The target of a link, as it is stored. NULL and errno if the path is no link. */
const char *resolve_link(arena_t *arena, const char *path);

/* The path itself if it is absolute, and otherwise put after `base` with nothing resolved. */
NEVER_NULL const char *resolve_joined(arena_t *arena, const char *base, const char *path);

/* The path with `home` for a leading ~ or ~/. Otherwise, or if `home` is NULL, the path itself. */
NEVER_NULL const char *resolve_tilde(arena_t *arena, const char *home, const char *path);
