/* Typed arrays that grow in an arena. A zeroed list is empty. */
#pragma once

#include "proto/base/arena.h"

#include <stdbool.h>
#include <stdint.h>

#define LIST_OF(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t room;                                                                               \
    }

typedef const char *str_t;
typedef LIST_OF(str_t) str_list_t;
typedef LIST_OF(int64_t) int64_list_t;

/* Gives an empty list room for exactly `count` items. */
#define LIST_RESERVE(arena, list, count)                                                           \
    ((list)->items = list_reserve(arena, &(list)->room, count, sizeof *(list)->items))
void *list_reserve(arena_t *arena, size_t *room, size_t count, size_t size);

/* An initialiser for a list that borrows one item. */
#define LIST_ONE(item_p)                                                                           \
    {                                                                                              \
        .items = (item_p), .count = 1                                                              \
    }

/* Appends a zeroed item and gives its address. Earlier addresses go stale. */
#define LIST_PUSH(arena, list)                                                                     \
    ((list)->items = list_grow(arena, (list)->items, (list)->count, &(list)->room,                 \
                               sizeof(__typeof__(*(list)->items))),                                \
     &(list)->items[(list)->count++])

/* Appends each item of another list. */
#define LIST_PUSH_ALL(arena, list, more)                                                           \
    do {                                                                                           \
        LIST_EACH (pushed, more)                                                                   \
            *LIST_PUSH(arena, list) = *pushed;                                                     \
    } while (0)

/* Takes out the item at this address, and keeps the order of the rest. */
#define LIST_DROP(list, item)                                                                      \
    list_drop((list)->items, &(list)->count, item, sizeof(__typeof__(*(item))))

/* A loop in which `item` points at each item in turn. */
#define LIST_EACH(item, list)                                                                      \
    for (__typeof__(*(list)->items) *item = (list)->items;                                         \
         (list)->count && item < (list)->items + (list)->count; item++)

NEVER_NULL void *list_grow(arena_t *arena, void *items, size_t count, size_t *room, size_t size);
void list_drop(void *items, size_t *count, void *item, size_t size);

bool str_list_has(const str_list_t *self, const char *text);

/* Appends `text`, borrowed, unless the list has it. */
void str_list_add(str_list_t *self, const char *text, arena_t *arena);

/* Sorts in strcmp order. */
void str_list_sort(str_list_t *self);
void str_list_sort_longest_first(str_list_t *self);

bool str_list_equal(const str_list_t *one, const str_list_t *other);

NEVER_NULL char *str_list_join(const str_list_t *self, const char *separator, arena_t *arena);

/* The items and then NULL, as exec takes them. */
NEVER_NULL const char **str_list_vector(const str_list_t *self, arena_t *arena);
