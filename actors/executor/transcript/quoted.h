/* A text of the conversation, in the form in which every request has it: as the inside of a JSON
 * string. It is escaped once and kept only in that form, and requests borrow it. A zeroed quoted_t
 * is no text, which is blank. */
#pragma once

#include "proto/net/rope.h"

typedef struct {
    bytes_t json;   /* ends in a NUL */
    size_t size;    /* before it was escaped */
    bool has_words; /* it is not blank */
    bool is_pooled; /* it is a transcript's, and so lasts as long as a request does */
} quoted_t;

/* For a literal that has words, and nothing to escape. */
#define QUOTED(text) ((quoted_t){{text, sizeof(text) - 1}, sizeof(text) - 1, .has_words = true})

quoted_t quoted_make(arena_t *arena, const char *text);

/* A copy of `self`, with `more` after it. */
quoted_t quoted_extend(arena_t *arena, quoted_t self, const char *more);

/* The text as it was, which may be borrowed from `self`; NULL for none. */
const char *quoted_text(arena_t *arena, quoted_t self);

/* Appends it in quotes; null for none. */
void quoted_put(rope_t *out, quoted_t self);

/* Appends it without the quotes. */
void quoted_put_inside(rope_t *out, quoted_t self);
