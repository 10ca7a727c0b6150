#include "proto/base/arena.h"

#include <msgpack.h>
#include <stdio.h>

enum { CHUNK_SIZE = 8 * KIB, BRIEF_SIZE = KIB };

arena_t *arena_new(void)
{
    return mem_check(msgpack_zone_new(CHUNK_SIZE));
}

void arena_destroy(arena_t **self_p)
{
    msgpack_zone_free(*self_p);
    *self_p = NULL;
}

void arena_clear(arena_t *self)
{
    msgpack_zone_clear(self);
}

void *arena_alloc(arena_t *self, size_t size)
{
    return memset(mem_check(msgpack_zone_malloc(self, size)), 0, size);
}

char *arena_copy(arena_t *self, const void *data, size_t size)
{
    char *copy = mem_check(msgpack_zone_malloc(self, size + 1));
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

char *arena_strdup(arena_t *self, const char *text)
{
    return text ? arena_copy(self, text, strlen(text)) : NULL;
}

char *arena_vprintf(arena_t *self, const char *format, va_list args)
{
    char brief[BRIEF_SIZE];
    va_list again;
    va_copy(again, args);
    int size = vsnprintf(brief, sizeof brief, format, args);
    char *text = (size_t)size < sizeof brief ? arena_copy(self, brief, (size_t)size)
                                             : arena_adopt(self, mem_vprintf(format, again), free);
    va_end(again);
    return text;
}

char *arena_printf(arena_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(self, format, args);
    va_end(args);
    return text;
}

char *arena_concat(arena_t *self, const char *const *parts)
{
    size_t size = 1;
    for (size_t i = 0; parts[i]; i++)
        size += strlen(parts[i]);
    char *text = mem_check(msgpack_zone_malloc(self, size));
    for (char *end = text; *parts; parts++)
        end = stpcpy(end, *parts);
    return text;
}

void *arena_adopt(arena_t *self, void *object, void (*release)(void *))
{
    mem_check(msgpack_zone_push_finalizer(self, release, object) ? self : NULL);
    return object;
}
