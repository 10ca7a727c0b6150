/* The running `troupe web`s of a home, for `troupe web pair`. Each has a file in web/servers/,
 * which counts only while its process holds the lock on it. */
#pragma once

#include "store/home/home.h"

typedef struct {
    str_list_t urls; /* as listener_urls gives them */
    int port;
    bool read_only;
    int64_t started_ms;
} web_server_t;

typedef LIST_OF(web_server_t) web_server_list_t;

/* Records this process as a server. Returns the descriptor that holds the record's lock, or -1. */
int servers_join(arena_t *arena, const home_t *home, const web_server_t *server, err_t *err);

/* A process that has joined must not call this, since opening its own record would drop its
 * lock. */
web_server_list_t servers_running(arena_t *arena, const home_t *home);
