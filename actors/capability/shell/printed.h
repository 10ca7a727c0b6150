/* A command's output file, read as plain text without the keys. Terminal escapes are resolved
 * before anything is cut, in bounded memory. These functions touch nothing of the actor's. */
#pragma once

#include "proto/os/plain.h"
#include "proto/wire/types.h"

/* The part of a file that follows some position. A position counts all that the command printed, so
 * it stays true when the keeper drops the middle of a full file. */
typedef struct {
    const char *path;
    int64_t line; /* the offset of the line that `from` is in, which is read from its start */
    int64_t from;
    int64_t to;
    int64_t end; /* the position of `to` */
    bool grows;  /* its last line may be unfinished */
} printed_t;

printed_t printed_after(arena_t *arena, const char *path, int64_t position);

/* Text of at most `size_max` bytes: all of it, or else its ends and the file's path. `is_cut` may
 * be NULL. */
NEVER_NULL const char *printed_text(arena_t *arena, printed_t self, const secrets_t *secrets,
                                    size_t size_max, bool *is_cut);

/* Its last `size_max` bytes, after "…" if there are more. */
NEVER_NULL const char *printed_tail(arena_t *arena, printed_t self, const secrets_t *secrets,
                                    size_t size_max);

/* Reads on until `plain` has over `size` bytes of text, in which the keys are not yet masked. At
 * the end it ends `plain`, and returns false. */
bool printed_read(printed_t *self, plain_t *plain, size_t size);

/* The size without a last character that lacks its end. */
size_t printed_whole_size(bytes_t bytes);
