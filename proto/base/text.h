/* Text in troupe is UTF-8 with no NUL in it. Bytes from outside become text through text_repair,
 * and text reaches a terminal through text_escape. */
#pragma once

#include "proto/base/buf.h"

#include <stdbool.h>

/* Compares two strings. Either may be NULL, which equals only NULL. */
bool text_equal(const char *one, const char *other);

bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);

/* True for NULL, "" and white space. */
bool text_is_blank(const char *text);

/* True if text_repair would change nothing. */
bool text_is_valid(const char *data, size_t size);

#define REPAIRED "\uFFFD"

/* Appends the bytes, with REPAIRED for each NUL and each byte that is not UTF-8. */
void text_repair(buf_t *out, const char *data, size_t size);
NEVER_NULL char *text_repaired(arena_t *arena, const char *data, size_t size);

/* Appends the text with each control character except newline and tab spelt out, as in \x1b. */
void text_escape(buf_t *out, const char *text);
NEVER_NULL char *text_escaped(arena_t *arena, const char *text);

/* The nearest start of a character at or before `at`, where text[at] must be readable. */
size_t text_floor(const char *text, size_t at);

/* How many columns of a terminal the text fills; and how many of its bytes fit in `columns_max`. */
size_t text_width(const char *text);
size_t text_fit(const char *text, size_t columns_max);

#define ELLIPSIS "…"

/* The text on one line, its white space folded, cut with ELLIPSIS to at most `size_max` bytes. */
NEVER_NULL char *text_line(arena_t *arena, const char *text, size_t size_max);

/* The text, or if it is longer than `size_max` its start and its end, in that many bytes with a
 * line between them that says how much is left out and `why`. The line is never cut. */
NEVER_NULL const char *text_excerpt(arena_t *arena, const char *text, size_t size_max,
                                    const char *why);

/* The text with `new` for every `old`, which is not empty. */
NEVER_NULL char *text_replace(arena_t *arena, const char *text, const char *old, const char *new);

#define REDACTED "[redacted]"

/* Whether the text contains REDACTED or REPAIRED, and so may differ from the original bytes. */
bool text_has_stand_in(const char *text);

/* False for NULL, and for a placeholder such as a local server takes in place of a key: a value of
 * under 12 bytes, or one like sk-no-key-required or sk-xxxxxxxxxxxx. */
bool text_is_secret(const char *value);

/* True also for a value of 6 bytes or more that mixes letters with digits or symbols, as no word or
 * number does. */
bool text_may_be_secret(const char *value);

/* The text with REDACTED for the value, if that is a secret. */
NEVER_NULL const char *text_redact(arena_t *arena, const char *text, const char *secret);
