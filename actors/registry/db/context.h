/* What every part of the registry is given. A part's own state is behind its pointer, where only
 * that part can see it. Each part is opened in `arena`, and is closed with it. */
#pragma once

#include "actors/runtime/actor.h"

typedef struct {
    actor_t *actor;
    peer_t *peer;
    store_t *store;
    arena_t *scratch;
    arena_t *arena;
    int64_t head; /* the seq of the last event */

    /* db/ */
    struct disk *disk;
    struct uptime *uptime;
    struct vault_refs *vault_refs;
    struct plugin_list *plugin_list;

    /* feed/ */
    struct stream_buffers *stream_buffers;
    struct followers *followers;
    struct watchers *watchers;
    struct startup_gate *startup_gate;
    struct purger *purger;

    /* handlers/ */
    struct attachments *attachments;
    struct waiters *waiters;
} registry_t;

/* Refuses a request and gives false, as in `return REFUSE(self, in, ...)`. */
#define REFUSE(self, in, ...) (peer_refuse((self)->peer, &(in)->header, __VA_ARGS__), false)
