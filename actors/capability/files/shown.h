/* How a file's lines are shown to the model, and how that is undone. `read` masks keys, repairs
 * what is not UTF-8, cuts long lines, and leaves out a byte order mark and the CR of a CRLF. A
 * model that writes back what it read must not destroy the real bytes. */
#pragma once

#include "proto/wire/types.h"

enum { SHOWN_LINE_SIZE_MAX = 16 * KIB };

/* Appends a line without its end, cut at `size_max`, which is at most SHOWN_LINE_SIZE_MAX. Its data
 * need hold only that many bytes and one more. True if a key or the line's end was withheld. */
bool shown_put_line(buf_t *out, arena_t *arena, const secrets_t *secrets, bytes_t line,
                    size_t size_max);

typedef struct {
    bytes_t file;
    const secrets_t *secrets;
    bool was_withheld; /* shown_put_line said so as the session read it, with that prompt's keys */
} original_t;

/* Gives the content that is to replace a file, with the file's real bytes for each line that is
 * still as it was shown. It fails, in words for the model, if real bytes would be lost to what was
 * shown in their place. */
int shown_restore(arena_t *arena, const original_t *original, bytes_t content, bytes_t *restored,
                  err_t *err);
