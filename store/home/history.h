/* What the user has entered at the terminal, kept in a file of the home that any number of sessions
 * may add to at once. Each line is JSON: an object with a `session` and a `text`, or only the text
 * if it was entered in no session. */
#pragma once

#include "store/home/home.h"

enum {
    HISTORY_COUNT_MAX = 1000,
    HISTORY_SIZE_MAX = MIB, /* a larger file loses its older half */
    HISTORY_ENTRY_SIZE_MAX = 128 * KIB,
};

/* Oldest first, less what cannot be read. */
str_list_t history_load(arena_t *arena, const home_t *home);

/* `session` may be NULL. A text that is too large is left out. */
int history_append(arena_t *arena, const home_t *home, const char *session, const char *text,
                   err_t *err);

/* The sessions that have entries. */
str_list_t history_sessions(arena_t *arena, const home_t *home);

/* Removes the entries of these sessions, and those of no session that have the same text. */
int history_erase(arena_t *arena, const home_t *home, const str_list_t *sessions, err_t *err);
