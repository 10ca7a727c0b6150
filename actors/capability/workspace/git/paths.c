#include "actors/capability/workspace/git/paths.h"

#include "proto/base/text.h"

#include <string.h>

enum { NAME_COUNT_MAX = 200, LINE_SIZE_MAX = 500 };

static void release_map(void *object)
{
    map_destroy(&(map_t *){object}, NULL);
}

map_t *paths_set(arena_t *arena, const str_list_t *paths)
{
    map_t *set = arena_adopt(arena, map_new(), release_map);
    for (size_t i = 0; paths && i < paths->count; i++)
        map_put(set, paths->items[i], (void *)paths->items[i]);
    return set;
}

str_list_t paths_less(arena_t *arena, const str_list_t *paths, const str_list_t *unwanted)
{
    map_t *set = paths_set(arena, unwanted);
    str_list_t rest = {0};
    LIST_EACH (path, paths)
        if (!map_get(set, *path))
            *LIST_PUSH(arena, &rest) = *path;
    return rest;
}

bool paths_is_rules(const char *path)
{
    return text_equal(basename(path), ".gitignore");
}

paths_t paths_summary(arena_t *arena, str_list_t paths)
{
    paths_t some = {0};
    str_list_sort(&paths);
    LIST_EACH (path, &paths)
        if ((path == paths.items || !text_equal(path[-1], *path)) && some.count++ < NAME_COUNT_MAX)
            *LIST_PUSH(arena, &some.names) = text_repaired(arena, *path, strlen(*path));
    return some;
}

const char *paths_line(arena_t *arena, const str_list_t *paths)
{
    return text_line(arena, str_list_join(paths, ", ", arena), LINE_SIZE_MAX);
}
