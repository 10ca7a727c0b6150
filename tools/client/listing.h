/* The list of sessions, read a page at a time so that none is missed while they change, and kept
 * up to date if its owner wants that. */
#pragma once

#include "proto/base/map.h"
#include "proto/bus/follower.h"
#include "tools/client/client.h"

typedef struct {
    /* Latest first, and then those that have changed since: a session may come many times. */
    void (*on_page)(void *context, const sessions_msg_t *page);
    /* All have been given, or with `err` the listing has failed and stopped. */
    void (*on_listed)(void *context, const err_t *err);
    /* Optional. With it the listing is live: after `on_listed` it gives a page for each
     * session that changes. A live listing takes no filter, since a session may stop matching one.
     * A deleted session's events are soon purged, so a client that has been stalled or cut off
     * may not hear of it, and should start the listing again. */
    void (*on_deleted)(void *context, const char *session);
} listing_ops_t;

/* A zeroed one is stopped. Any callback may stop it, and none may start it again. */
typedef struct {
    client_t *client;
    const listing_ops_t *ops;
    void *context;
    list_sessions_msg_t query;
    int64_t head; /* of the log, as the present round began */
    map_t *stale; /* the ids of the sessions that have changed, each its own value */
    char *sought; /* the one that is being looked up */
    exchange_t exchange;
    follower_t follower;
} listing_t;

/* `filter` has no `before` or `after`, and its text must outlive the listing. */
void listing_start(listing_t *self, client_t *client, list_sessions_msg_t filter,
                   const listing_ops_t *ops, void *context);

/* Starts a live listing of only what changes after a seq, for an owner that has listed what it
 * wants by itself. `on_listed` is called only if it fails. */
void listing_watch(listing_t *self, client_t *client, int64_t after, const listing_ops_t *ops,
                   void *context);

bool listing_is_running(const listing_t *self);

/* How many sessions of a live listing have changed, and have yet to be given. */
size_t listing_backlog(const listing_t *self);

void listing_stop(listing_t *self);
