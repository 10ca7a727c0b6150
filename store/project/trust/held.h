/* What a project's file of settings said before a command in the sandbox changed it. The sandbox
 * cannot make the file read-only, since git must be able to check it out and stash it. So the old
 * text is held in the home, and its restrictions stay in force until the user lets them go. */
#pragma once

#include "store/home/home.h"

/* The file's text, or NULL if it is missing or is not a regular file of readable text. */
const char *held_text_of(arena_t *arena, const char *path);

/* Keeps the text that the file at `path` had, unless it still has it. It may be repeated. */
int held_keep(arena_t *arena, const home_t *home, const char *path, const char *text, err_t *err);

/* The paths of the copies that are held of it. */
str_list_t held_copies(arena_t *arena, const home_t *home, const char *path);
