#include "proto/base/map.h"

#include <czmq.h>

map_t *map_new(void)
{
    return mem_check(zhashx_new());
}

void map_destroy(map_t **self_p, void (*release)(void *object))
{
    if (*self_p && release) {
        arena_t *arena = arena_new();
        MAP_EACH (void, object, *self_p, arena)
            release(object);
        arena_destroy(&arena);
    }
    zhashx_destroy(self_p);
}

void *map_get(map_t *self, const char *key)
{
    return zhashx_lookup(self, key);
}

void map_put(map_t *self, const char *key, void *object)
{
    zhashx_update(self, key, object);
}

void map_remove(map_t *self, const char *key)
{
    zhashx_delete(self, key);
}

size_t map_count(map_t *self)
{
    return zhashx_size(self);
}

void **map_objects(map_t *self, arena_t *arena)
{
    size_t count = zhashx_size(self);
    void **objects = arena_alloc(arena, (count + 1) * sizeof *objects);
    for (size_t i = 0; i < count; i++)
        objects[i] = i ? zhashx_next(self) : zhashx_first(self);
    return objects;
}
