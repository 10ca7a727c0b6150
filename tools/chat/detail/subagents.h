/* What a session's subagents are doing. Each has a log of its own, in which its calls are followed
 * while it runs. */
#pragma once

#include "proto/bus/follower.h"
#include "tools/chat/term/page.h"
#include "tools/client/timeline.h"

enum { SUBAGENTS_COUNT_MAX = 6 };

typedef struct {
    subagent_t *subagent; /* NULL if the slot is free */
    follower_t follower;
    timeline_t timeline;
    char *title;
    char *last_call; /* the latest that has finished */
    size_t call_count;
} watched_t;

/* A zeroed one is empty. It must not move while it watches any. */
typedef struct {
    watched_t watched[SUBAGENTS_COUNT_MAX];
} subagents_t;

/* Watches the subagents in `state`, as far as there is room, and no others. `state` may be NULL. */
void subagents_update(subagents_t *self, peer_t *peer, const session_t *state);

/* Draws the subagent that this call waits for, if any; or with NULL, those in the background. */
void subagents_draw(const subagents_t *self, const char *call, page_t *live);
