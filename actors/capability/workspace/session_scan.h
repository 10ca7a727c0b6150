/* Pages through the registry's list of sessions, to learn which ids and folders are still in
 * use. */
#pragma once

#include "proto/base/map.h"
#include "proto/bus/peer.h"

/* A scan is embedded in its owner. A zeroed scan is stopped. */
typedef struct {
    bool complete; /* no session was damaged, and so left out */
    map_t *ids;
    map_t *folders; /* where sessions work or merge into, and all parents of those */

    int64_t newest; /* the highest revision seen */
    int64_t floor;  /* the revision at which this round ends */
    int page_count; /* of this round */
    peer_t *peer;
    request_t request;
    void (*done)(void *context);
    void *context;
} session_scan_t;

void session_scan_start(session_scan_t *self, peer_t *peer, void (*done)(void *context),
                        void *context);
void session_scan_stop(session_scan_t *self);

/* Whether a session may need this folder, or one below it. */
bool session_scan_has_folder(const session_scan_t *self, const char *folder);
