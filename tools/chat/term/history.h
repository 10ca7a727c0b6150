/* What the user has entered, kept in the home for later sessions: a JSON string on each line of a
 * file that any number of sessions may add to at once. */
#pragma once

#include "store/home/home.h"

enum {
    HISTORY_COUNT_MAX = 1000,
    HISTORY_SIZE_MAX = MIB, /* at which the older half goes */
    HISTORY_ENTRY_SIZE_MAX = 128 * KIB,
};

/* Oldest first, less what cannot be read. */
str_list_t history_load(arena_t *arena, const home_t *home);

/* An entry that is too large is left out. */
int history_append(arena_t *arena, const home_t *home, const char *entry, err_t *err);
