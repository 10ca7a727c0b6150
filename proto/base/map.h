/* A hash map from strings to pointers, on czmq's zhashx. It copies the keys, and owns no value. */
#pragma once

#include "proto/base/list.h"

typedef struct _zhashx_t map_t;

NEVER_NULL map_t *map_new(void);

/* Calls `release`, unless that is NULL, on each object that is left. It may remove its object. */
void map_destroy(map_t **self_p, void (*release)(void *object));

void *map_get(map_t *self, const char *key);
void map_put(map_t *self, const char *key, void *object);
void map_remove(map_t *self, const char *key);
size_t map_count(map_t *self);

/* A snapshot of the values, as a NULL-terminated array. */
NEVER_NULL void **map_objects(map_t *self, arena_t *arena);

/* A loop over the objects, whose body may add any and remove its own. */
#define MAP_EACH(type, object, self, arena)                                                        \
    for (type **object##_at = (type **)map_objects(self, arena), *object; (object = *object##_at); \
         object##_at++)
