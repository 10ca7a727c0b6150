/* A long text that borrows most of its bytes, and so costs little to make and to hold. A zeroed
 * rope_t is empty. */
#pragma once

#include "proto/base/buf.h"

typedef struct {
    /* The bytes that are not borrowed. The rope's last byte is always here, so the owner
     * may append to this buffer and look at its end. */
    buf_t own;
    buf_t loans; /* an array that says what is borrowed, and where in `own` it goes */
    size_t borrowed_size;
} rope_t;

/* Appends bytes without copying them. They must not change for as long as the rope is read. */
void rope_borrow(rope_t *self, bytes_t bytes);

size_t rope_size(const rope_t *self);

/* Copies up to `size` bytes from this offset on, and returns how many there were. */
size_t rope_read(const rope_t *self, size_t offset, char *to, size_t size);

/* A copy in one piece, with a NUL after it. */
bytes_t rope_join(const rope_t *self, arena_t *arena);

/* Leaves the rope empty. */
void rope_free(rope_t *self);
