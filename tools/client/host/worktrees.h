/* The links between a home's worktrees and their repositories, as gitrepository-layout(5) has them:
 * a worktree's `.git` names its admin folder in the repository, whose `gitdir` names that `.git`.
 * A moved home has worktrees that git takes for lost, and a copy has ones that act on the
 * original's index and branch. Both are mended before a host starts. */
#pragma once

#include "store/home/place.h"

/* The other home whose worktree git knows in place of one of this home's, or NULL. */
const char *worktrees_other_home(arena_t *arena, const home_t *home);

/* For a home that is no copy: tells git where each worktree is now, as far as it can. */
void worktrees_repair(arena_t *arena, const home_t *home);

/* For a copy: gives each worktree its own admin folder and its place_branch. The worktree's files
 * stay as they are. */
int worktrees_adopt(arena_t *arena, const home_t *home, const place_note_t *note, err_t *err);
