/* A session's events as the updates that an editor shows. History and the live turn come by this
 * one path, so a replay shows what was live. */
#pragma once

#include "proto/bus/follower.h"
#include "tools/acp/op.h"

typedef struct {
    open_session_t *open;
    follower_t follower;
    bool replaying;
    session_t *loaded; /* as it was when its replay began */
    bool has_ends;     /* it has shown the end of a turn whose prompt is not yet answered */

    map_t *calls;  /* the calls that have no result yet */
    map_t *queued; /* by turn, the prompts that are shown when it starts */
    size_t queued_size;
    int64_t turn;    /* the latest that has started */
    finish_t finish; /* of its latest reply */
} updates_t;

NEVER_NULL updates_t *updates_new(open_session_t *open);
void updates_destroy(updates_t **self_p);

void updates_show(updates_t *self, const event_t *event);

/* `_troupe/turn/status`, if the editor has asked for it. */
void updates_tell_status(updates_t *self, int64_t turn, turn_status_t status, reason_t reason);
