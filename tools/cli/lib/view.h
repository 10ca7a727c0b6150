/* A turn as it happens: the replies on stdout, and the work on stderr. */
#pragma once

#include "proto/base/json.h"
#include "proto/base/map.h"
#include "proto/wire/types.h"

/* Start from a zeroed one, with the first two set. */
typedef struct {
    bool json;  /* the events themselves go to stdout, and only news to stderr */
    bool shell; /* the one call's output is the result */

    bool mid_line; /* of a reply, on stdout */
    bool thinking;
    map_t *calls;                  /* those that have no result yet */
    const struct open_call *shown; /* the one whose title is the latest */
} view_t;

void view_show(view_t *self, const event_t *event);

/* Ends the reply's line, if it is open. */
void view_end_reply(view_t *self);

void view_free(view_t *self);

/* What a call is about, on one line. */
NEVER_NULL const char *view_subject(arena_t *arena, const tool_called_event_t *called,
                                    json_object *input);

/* Whether a call is a plan that can be shown; and one of its entries, as "[x] Fix the test". */
bool view_is_plan(arena_t *arena, const tool_called_event_t *called, json_object *input);
NEVER_NULL const char *view_plan_entry(arena_t *arena, json_object *entry);
