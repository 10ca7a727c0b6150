/* Draws a turn as it happens: the replies on stdout, and the work on stderr. */
#pragma once

#include "tools/client/timeline.h"

typedef struct {
    timeline_t timeline; /* the owner frees it */
    bool json;           /* the events themselves go to stdout, and only notices to stderr */
    bool mid_line;       /* of a reply, on stdout */
    bool thinking;
    const open_call_t *shown; /* the call whose title was printed last */
} view_t;

void view_init(view_t *self, bool json);
void view_show(view_t *self, const event_t *event);

/* Ends the reply's line, if it is open. */
void view_end_reply(view_t *self);
