/* Tells a copy of a home from the home itself, by its note (store/home/place.h). A home counts as a
 * copy only while its original exists, and so not if it was moved, restored in place, or is reached
 * by another path. No inode or device number is stored, so none can go stale. */
#pragma once

#include "store/home/place.h"

/* Whether the note names this very folder. */
bool origin_is_here(const home_t *home, const place_note_t *note);

/* The folder of the home that this one is a copy of, or NULL. It changes nothing. */
const char *origin_find(arena_t *arena, const home_t *home);

/* Fails for a copy, and says how to adopt it. */
int origin_refuse_copy(arena_t *arena, const home_t *home, err_t *err);

/* Makes a copy a home of its own, which shares no process or branch with its original. No host may
 * be running in it. The registry stops its open work at the next start. */
int origin_adopt(arena_t *arena, const home_t *home, err_t *err);
