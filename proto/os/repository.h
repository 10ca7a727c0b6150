/* Which git repository a folder is in. Git decides, so a .git that is empty, leads nowhere or
 * belongs to another user makes none. No process is started unless there is a .git to ask about.
 *
 * A git that is missing or broken decides nothing, and the nearest .git that looks sound then
 * counts. Otherwise such a fault would silently end restore points, and the rules that match from
 * the top. */
#pragma once

#include "proto/base/list.h"

/* The top of the checkout that holds this real path, or NULL. `env` is the user's environment,
 * which leads to their git and its config; NULL stands for this process's own. */
const char *repository_find(arena_t *arena, const str_list_t *env, const char *folder);

/* A session's root: the top of the checkout as this process's git finds it, or else `folder`. */
NEVER_NULL const char *repository_root(arena_t *arena, const char *folder);

/* The folders above this real path, the nearest first, as far as the top of its checkout. The
 * user's home is not among them: a repository of dotfiles there holds projects that have nothing in
 * common. */
str_list_t repository_folders_above(arena_t *arena, const char *folder);
