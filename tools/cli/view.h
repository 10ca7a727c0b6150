/* A turn as it happens: the replies on stdout, and the work on stderr. */
#pragma once

#include "proto/base/map.h"
#include "proto/types.h"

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
