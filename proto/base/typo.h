/* Hints for error messages: the name that was probably meant, and characters that look like
 * others. */
#pragma once

#include "proto/base/list.h"

/* "; did you mean X?" for the nearest of the names, or "" if none is near. */
NEVER_NULL const char *typo_hint(arena_t *arena, const char *word, const str_list_t *names);

/* Names an invisible or look-alike character in the text, as pasting from a web page or a word
 * processor leaves. NULL if there is none. */
const char *typo_lookalike(const char *text);
