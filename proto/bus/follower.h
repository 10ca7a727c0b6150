/* Follows the log by cursor, a page at a time. History and live events come by one path, so its
 * owner sees each event once and each byte of a reply once, whatever restarts meanwhile. */
#pragma once

#include "proto/bus/peer.h"

typedef struct {
    /* Gets each event in order, including previews, which have no `seq`. A piece of a reply is
     * trimmed to the bytes that have not been delivered yet. */
    void (*on_event)(void *context, const event_t *event);
    /* At the log's head, with the session's state there; NULL in a host-wide follow. Optional. */
    void (*on_head)(void *context, const session_t *state);
    /* The follow was refused, and has ended. */
    void (*on_refused)(void *context, const refused_msg_t *refusal);
} follower_ops_t;

/* Embedded in its owner; a zeroed follower is stopped. Any callback may stop it, but only on_head
 * and on_refused may free it or start it again. */
typedef struct {
    int64_t cursor;

    follow_msg_t *query;
    peer_t *peer;
    request_t request;
    alarm_t asking;
    int64_t stream_id; /* the last streaming request, which may still be open */
    int64_t
        seen; /* with query->attentive: the latest notification whose job the user has seen end */
    /* Optional, for an attentive owner that shows only one job: whether that job is still open. Set
     * it after follower_start. */
    bool (*job_is_open)(void *context, const session_t *state);
    bool paused;
    const follower_ops_t *ops;
    void *context;
    char *message; /* the reply being streamed; the sizes say how much was delivered */
    int64_t text_size;
    int64_t thought_size;
} follower_t;

/* Starts to follow. The first page comes at once, even if empty. Without query->wait the follow
 * ends at the head. With query->standing the registry sends several pages for one request, which
 * suits a long-lived follower: one that has left is still sent a few. */
void follower_start(follower_t *self, peer_t *peer, const follow_msg_t *query,
                    const follower_ops_t *ops, void *context);

/* Pauses or resumes the follower. While paused it delivers no event and asks for no page, and it
 * resumes at its cursor. on_event must not call this. */
void follower_pause(follower_t *self, bool paused);

bool follower_is_running(const follower_t *self);

/* Stops following. `cursor` keeps the seq of the last event delivered. */
void follower_stop(follower_t *self);

/* The `types` of a follow, which travel as names: FOLLOW_TYPES(arena, EVENT_PROMPT, EVENT_NOTICE).
 * The function's array ends with a 0. */
#define FOLLOW_TYPES(arena, ...) follow_types(arena, (const event_type_t[]){__VA_ARGS__, 0})
str_list_t follow_types(arena_t *arena, const event_type_t *types);
