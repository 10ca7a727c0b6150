/* A stop or a pause for a host that is not running. A host goes on with its open turns as soon as
 * it starts, and may be quicker than the client that started it. So that client first saves its
 * request in a file, which the registry carries out before it hands out any work. */
#pragma once

#include "proto/wire/envelope.h"
#include "store/home/home.h"

/* clang-format off */
#define PENDING_STOP_FIELDS(F) \
    F(str,      session, OPTIONAL) /* as `find` takes it */ \
    F(str,      cwd,     OPTIONAL) /* with no session, the latest in this folder is meant */ \
    F(str_list, above,   OPTIONAL) /* or else that in the first of these that has one */ \
    F(int64,    first,   OPTIONAL) /* the turns to stop; with no `last`, all */ \
    F(int64,    last,    OPTIONAL) \
    F(flag,     tasks,   OPTIONAL) \
    F(flag,     pause,   OPTIONAL) /* in place of a stop */ \
    F(int64,    for_ms,  OPTIONAL)
/* clang-format on */

typedef struct {
    PENDING_STOP_FIELDS(AS_MEMBER)
} pending_stop_t;

typedef LIST_OF(pending_stop_t) pending_stop_list_t;

/* Saves the stop, filling in `cwd` and `above`. Call it before starting the host, and send the
 * request afterwards as usual. Returns false if nothing was saved, as when the host is running. */
bool pending_stop_save(arena_t *arena, const home_t *home, pending_stop_t stop);

/* The same, for a request that is about to be sent, if it is a stop or a pause. */
void pending_stop_save_request(arena_t *arena, const home_t *home, const msg_t *request);

/* Reads and deletes all saved stops. */
pending_stop_list_t pending_stop_take_all(arena_t *arena, const home_t *home);
