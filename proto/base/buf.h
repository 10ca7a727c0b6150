/* A growable byte buffer. A zeroed buf_t is empty, and the bytes are always NUL-terminated. */
#pragma once

#include "proto/base/arena.h"

#include <stdbool.h>
#include <string.h>

typedef struct {
    char *data; /* NULL until something is added; see buf_text */
    size_t size;
    size_t room;
} buf_t;

/* A borrowed range of bytes. */
typedef struct {
    const char *data;
    size_t size;
} bytes_t;

bool bytes_equal(bytes_t one, bytes_t other);

/* Moves past the first `size` bytes, which must be there. */
static inline void bytes_skip(bytes_t *self, size_t size)
{
    *self = (bytes_t){self->data + size, self->size - size};
}

/* Makes room for `more` bytes. It is the slow path of buf_add. */
void buf_grow(buf_t *self, size_t more);

/* Inline, since the codecs add a few bytes at a time. */
static inline void buf_add(buf_t *self, const void *data, size_t size)
{
    if (!self->data || self->size + size >= self->room)
        buf_grow(self, size);
    if (size)
        memcpy(self->data + self->size, data, size);
    self->size += size;
    self->data[self->size] = '\0';
}

static inline void buf_putc(buf_t *self, char byte)
{
    buf_add(self, &byte, 1);
}

void buf_puts(buf_t *self, const char *text);
PRINTF_LIKE(2) void buf_printf(buf_t *self, const char *format, ...);

/* Keeps the first `size` bytes. */
void buf_truncate(buf_t *self, size_t size);

/* Removes the first `size` bytes. */
void buf_consume(buf_t *self, size_t size);

/* The bytes as a string, borrowed until the next change. */
NEVER_NULL const char *buf_text(const buf_t *self);

/* Hands the bytes to the arena, and leaves the buffer empty. */
NEVER_NULL char *buf_finish(buf_t *self, arena_t *arena);
bytes_t buf_finish_bytes(buf_t *self, arena_t *arena);

/* Frees the bytes, and leaves the buffer empty. */
void buf_free(buf_t *self);
