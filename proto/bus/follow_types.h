/* The `types` of a follow, which travel as the names of events. */
#pragma once

#include "proto/bus/follower.h"

/* FOLLOW_TYPES(arena, EVENT_PROMPT, EVENT_NOTICE) */
#define FOLLOW_TYPES(arena, ...) follow_types(arena, (const event_type_t[]){__VA_ARGS__, 0})

/* `types` ends with a 0. */
static inline str_list_t follow_types(arena_t *arena, const event_type_t *types)
{
    str_list_t names = {0};
    for (; *types; types++)
        *LIST_PUSH(arena, &names) = enum_name(&kind_event_type, *types);
    return names;
}
