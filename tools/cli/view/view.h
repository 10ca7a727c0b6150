/* Draws a job as it happens: the replies on stdout, and the work on stderr. */
#pragma once

#include "tools/client/timeline.h"

typedef enum {
    VIEW_TEXT,
    VIEW_JSON,  /* the events themselves go to stdout, and only notices to stderr */
    VIEW_QUIET, /* the last reply alone, once the job is done */
} view_style_t;

/* The style that --json or --quiet has chosen. */
view_style_t view_style_given(void);

/* Prints what a script needs of a job that will not be followed: its session, and in JSON its turn.
 */
void view_detached(view_style_t style, const accepted_msg_t *accepted);

typedef struct {
    timeline_t timeline;
    view_style_t style;
    bool mid_line; /* of a reply, on stdout */
    bool thinking;
    const open_call_t *shown; /* the call whose title was printed last */
    buf_t reply;              /* in VIEW_QUIET, the latest so far */
    usage_t usage;            /* of the turns that have ended */
    dollars_t cost;
} view_t;

void view_init(view_t *self, view_style_t style);
void view_free(view_t *self);
void view_show(view_t *self, const event_t *event);

/* For a job that has succeeded: prints what was held back, and says what the job took. */
void view_conclude(view_t *self, const char *session);

/* Ends the reply's line, if it is open. */
void view_end_reply(view_t *self);
