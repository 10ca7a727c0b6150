/* Finding words in text as a person expects: in any order, inside longer words too, and whatever
 * their case, accents or Unicode form. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/list.h"

typedef struct words words_t;

/* Each of `typed` may hold several words, with white space between. NULL if there is no word. The
 * result lasts as long as the arena. */
words_t *words_new(arena_t *arena, const str_list_t *typed);

/* Whether the text, which may be any bytes, has all the words. */
bool words_match(words_t *self, bytes_t text);

/* The text on one line of at most `size_max` bytes. If that is not all of it, it starts shortly
 * before the words as they were typed, or else before the longest. */
NEVER_NULL char *words_excerpt(words_t *self, arena_t *arena, const char *text, size_t size_max);
