/* Follows the log by cursor, a page at a time. History and live events come by one path, so its
 * owner sees each event once and each byte of a reply once, whatever restarts meanwhile. */
#pragma once

#include "proto/bus/peer.h"

typedef struct {
    /* Each event in order, a preview with no `seq` too. Pieces come cut to what is new. */
    void (*on_event)(void *context, const event_t *event);
    /* At the log's head, with the session's state there; NULL in a host-wide follow. Optional. */
    void (*on_head)(void *context, const session_t *state);
    /* The follow was refused, and has ended. */
    void (*on_refused)(void *context, const refused_msg_t *refusal);
} follower_ops_t;

/* Lives inside its owner; a zeroed one is stopped. Any callback may stop it, but only on_head and
 * on_refused may free it or start it again. */
typedef struct {
    int64_t cursor;

    follow_msg_t *query;
    peer_t *peer;
    request_t request;
    alarm_t asking;
    int64_t standing_id; /* of its last request, whose credit may not be spent */
    bool held;
    const follower_ops_t *ops;
    void *context;
    char *message; /* the reply whose pieces have been given, and how much of them */
    int64_t text_size;
    int64_t thought_size;
} follower_t;

/* The first page comes at once, even if it is empty. Without query->wait it ends at the head.
 * query->standing saves a message for each page, and is for one that stays: the registry goes on
 * sending a few to one that has left. */
void follower_start(follower_t *self, peer_t *peer, const follow_msg_t *query,
                    const follower_ops_t *ops, void *context);

/* While it is held it gives nothing and grants no credit; let go, it goes on where it was. A hold
 * in which nothing comes costs nothing. Not for on_event to call. */
void follower_hold(follower_t *self, bool held);

bool follower_is_running(const follower_t *self);

/* `cursor` stays, after the last event given. */
void follower_stop(follower_t *self);
