/* Files in UTF-16, as Windows programs write them. Their text is worked on in UTF-8. */
#pragma once

#include "proto/base/buf.h"
#include "proto/base/err.h"

typedef enum { UTF16_NONE, UTF16_LITTLE_ENDIAN, UTF16_BIG_ENDIAN } utf16_t;

/* Detects UTF-16 from a file's first bytes: by a byte order mark, or by text that is mostly
 * ASCII. */
utf16_t utf16_detect(bytes_t start);

/* Detects UTF-32 in the same way. The tools say what such a file is, and do not decode it. */
bool utf32_detect(bytes_t start);

/* Gives the text, with its byte order mark if it has one. Half of a surrogate pair becomes three
 * bytes that are not UTF-8, so that encoding gives the same file again. */
int utf16_decode(arena_t *arena, utf16_t order, bytes_t file, bytes_t *text, err_t *err);

bytes_t utf16_encode(arena_t *arena, utf16_t order, bytes_t text);
