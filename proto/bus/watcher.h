/* Follows, by cursor, the sessions that need one role. Its owner gets each one's state as of the
 * log's head: first all that have work for it, then each whose work changes or ends. So starting
 * and recovering are the same code, and nothing needs to be remembered. */
#pragma once

#include "proto/bus/peer.h"

typedef struct {
    /* Gives a session's state, which is never older than the one last given for that session. */
    void (*on_work)(void *context, const work_t *work);
    /* Once, when every session that has work has been given. Optional. */
    void (*on_caught_up)(void *context);
} watcher_ops_t;

typedef struct {
    peer_t *peer;
    watch_msg_t query;
    request_t request;
    const watcher_ops_t *ops;
    void *context;
    bool caught_up;
} watcher_t;

void watcher_start(watcher_t *self, peer_t *peer, role_t role, const watcher_ops_t *ops,
                   void *context);
void watcher_stop(watcher_t *self);

/* Sends the registry what has been done for a session, until it answers. The watch will show what
 * came of it, so there is no reply to wait for. */
void watcher_report(peer_t *peer, request_t *request, report_msg_t report);
