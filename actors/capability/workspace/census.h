/* What the sessions that exist refer to, as the registry lists them. */
#pragma once

#include "proto/base/map.h"
#include "proto/bus/peer.h"

/* Lives inside its owner; a zeroed one is stopped. */
typedef struct {
    bool complete; /* no session was damaged, and so left out */
    map_t *ids;
    map_t *folders; /* those that they work in or merge into, and all above them */

    int64_t newest; /* of the revisions that it has seen */
    int64_t floor;  /* the revision at which this round ends */
    int page_count; /* of this round */
    peer_t *peer;
    request_t request;
    void (*done)(void *context);
    void *context;
} census_t;

void census_start(census_t *self, peer_t *peer, void (*done)(void *context), void *context);
void census_stop(census_t *self);

/* Whether a session may need this folder, or one below it. */
bool census_has_folder(const census_t *self, const char *folder);
