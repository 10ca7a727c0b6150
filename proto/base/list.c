#include "proto/base/list.h"

#include "proto/base/buf.h"

#include <stdlib.h>
#include <string.h>

void *list_grow(arena_t *arena, void *items, size_t count, size_t *room, size_t size)
{
    if (count < *room) {
        memset((char *)items + count * size, 0, size);
        return items;
    }
    *room = 2 * count + 2;
    void *grown = arena_alloc(arena, *room * size);
    return count ? memcpy(grown, items, count * size) : grown;
}

void *list_reserve(arena_t *arena, size_t *room, size_t count, size_t size)
{
    *room = count;
    return count ? arena_alloc(arena, count * size) : NULL;
}

void list_drop(void *items, size_t *count, void *item, size_t size)
{
    char *last = (char *)items + --*count * size;
    memmove(item, (char *)item + size, (size_t)(last - (char *)item));
}

bool str_list_has(const str_list_t *self, const char *text)
{
    LIST_EACH (item, self)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

void str_list_add(str_list_t *self, const char *text, arena_t *arena)
{
    if (!str_list_has(self, text))
        *LIST_PUSH(arena, self) = text;
}

static int compare_texts(const void *one, const void *other)
{
    return strcmp(*(const str_t *)one, *(const str_t *)other);
}

void str_list_sort(str_list_t *self)
{
    if (self->count)
        qsort((void *)self->items, self->count, sizeof *self->items, compare_texts);
}

static int longest_first(const void *one, const void *other)
{
    size_t size = strlen(*(const str_t *)one);
    size_t other_size = strlen(*(const str_t *)other);
    return (size < other_size) - (size > other_size);
}

void str_list_sort_longest_first(str_list_t *self)
{
    if (self->count)
        qsort((void *)self->items, self->count, sizeof *self->items, longest_first);
}

bool str_list_equal(const str_list_t *one, const str_list_t *other)
{
    if (one->count != other->count)
        return false;
    for (size_t i = 0; i < one->count; i++)
        if (strcmp(one->items[i], other->items[i]) != 0)
            return false;
    return true;
}

char *str_list_join(const str_list_t *self, const char *separator, arena_t *arena)
{
    buf_t joined = {0};
    LIST_EACH (item, self) {
        if (item != self->items)
            buf_puts(&joined, separator);
        buf_puts(&joined, *item);
    }
    return buf_finish(&joined, arena);
}

const char **str_list_vector(const str_list_t *self, arena_t *arena)
{
    const char **vector = arena_alloc(arena, (self->count + 1) * sizeof *vector);
    for (size_t i = 0; i < self->count; i++)
        vector[i] = self->items[i];
    return vector;
}
