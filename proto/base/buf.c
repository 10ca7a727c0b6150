#include "proto/base/buf.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM_MIN = 240 };

void buf_grow(buf_t *self, size_t more)
{
    self->room += self->size + more + ROOM_MIN;
    self->data = mem_check(realloc(self->data, self->room));
}

void buf_puts(buf_t *self, const char *text)
{
    buf_add(self, text, strlen(text));
}

void buf_printf(buf_t *self, const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int size = vasprintf(&text, format, args);
    va_end(args);
    buf_add(self, mem_check(size < 0 ? NULL : text), (size_t)size);
    free(text);
}

void buf_truncate(buf_t *self, size_t size)
{
    assert(size <= self->size);
    self->size = size;
    if (self->data)
        self->data[size] = '\0';
}

void buf_consume(buf_t *self, size_t size)
{
    assert(size <= self->size);
    if (size)
        memmove(self->data, self->data + size, self->size - size);
    buf_truncate(self, self->size - size);
}

const char *buf_text(const buf_t *self)
{
    return self->data ? self->data : "";
}

char *buf_finish(buf_t *self, arena_t *arena)
{
    buf_add(self, "", 0);
    char *text = arena_adopt(arena, self->data, free);
    *self = (buf_t){0};
    return text;
}

bytes_t buf_finish_bytes(buf_t *self, arena_t *arena)
{
    size_t size = self->size;
    return (bytes_t){buf_finish(self, arena), size};
}

void buf_free(buf_t *self)
{
    free(self->data);
    *self = (buf_t){0};
}

bool bytes_equal(bytes_t one, bytes_t other)
{
    return one.size == other.size && (!one.size || memcmp(one.data, other.data, one.size) == 0);
}
