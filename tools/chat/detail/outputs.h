/* The whole output of the latest calls that were shown only in part, for Ctrl-O. */
#pragma once

#include "tools/chat/term/page.h"
#include "tools/client/timeline.h"

enum { OUTPUTS_COUNT_MAX = 32 };

typedef struct {
    char *title;
    event_t *finished;
} output_t;

/* A zeroed one is empty. */
typedef struct {
    output_t kept[OUTPUTS_COUNT_MAX]; /* a ring */
    size_t count;                     /* of all that were ever kept */
    size_t shown_count;               /* of the latest, since one was last kept */
    bool has_shown_running;           /* likewise */
} outputs_t;

void outputs_keep(outputs_t *self, const open_call_t *call, const event_t *finished);

/* Shows what a running call has printed, or else the latest output; and at each further use the one
 * before. `folder` has the session's outputs that were too long for its log. */
void outputs_show(outputs_t *self, const timeline_t *timeline, const char *folder, page_t *page);

/* Leaves it zeroed. */
void outputs_free(outputs_t *self);
