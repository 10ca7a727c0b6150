/* Draws the items of a session's timeline as ACP's `session/update` notifications. */
#pragma once

#include "proto/bus/follower.h"
#include "tools/acp/op.h"
#include "tools/client/timeline.h"

typedef struct {
    open_session_t *open;
    follower_t follower;
    bool replaying;
    timeline_t timeline;
    bool in_reply;    /* the latest thing shown is a piece of a reply, which a remark would split */
    bool lacks_reply; /* no text has been shown since the latest prompt */
    bool has_ends;    /* it has shown the end of a turn whose prompt is not yet answered */

    map_t *asked;    /* the ids of the open requests that the editor has been given */
    int64_t started; /* the latest turn that has started */
    finish_t finish; /* how that turn's latest reply ended, unless the turn has gone on since */
} updates_t;

/* With `replays` the events will start at the session's first, and otherwise at its present
 * state. */
NEVER_NULL updates_t *updates_new(open_session_t *open, bool replays);
void updates_destroy(updates_t **self_p);

void updates_add(updates_t *self, const event_t *event);

/* Call it at the end of a replay, before the load is answered. */
void updates_end_replay(updates_t *self, const session_t *state);

/* Sends `_troupe/turn/status`, if the editor has asked for those. */
void updates_tell_status(updates_t *self, int64_t turn, turn_status_t status, reason_t reason);
