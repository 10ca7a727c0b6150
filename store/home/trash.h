/* trash/ in the home: what a deleted session's worktree held that git did not. Each session has one
 * folder there, whose time of modification says when it was put there. */
#pragma once

#include "store/home/home.h"

enum { TRASH_KEPT_DAYS = 7 };

NEVER_NULL char *trash_path(arena_t *arena, const home_t *home, const char *session);

/* Makes `folder` the session's trash in one step, and returns once that is on disk. */
int trash_put(arena_t *arena, const home_t *home, const char *session, const char *folder,
              err_t *err);

/* The paths of the folders that have been in the trash for TRASH_KEPT_DAYS. */
str_list_t trash_expired(arena_t *arena, const home_t *home);

/* Removes a folder and all in it, even read-only folders such as Go's module cache has. */
int trash_destroy(const char *folder, err_t *err);
