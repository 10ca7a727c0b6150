/* Where the page is: the socket that it listens on, and the names under which it answers. Another
 * site can point a name of its own at this machine, so a request that uses any other name is
 * refused, whatever its Origin says. */
#pragma once

#include "proto/net/destination.h"
#include "tools/web/access/access.h"

typedef struct {
    const char *address; /* as inet_ntop spells it */
    int port;
    bool is_loopback;
    bool is_every; /* 0.0.0.0 or ::, which is each address of this machine */
    LIST_OF(destination_t) names;
} listener_t;

/* Checks the options, and opens nothing. */
int listener_from_options(arena_t *arena, const access_options_t *options, listener_t *self,
                          err_t *err);

/* Gives a socket that listens, or -1. A port of 0 becomes the one that was picked. */
int listener_open(arena_t *arena, listener_t *self, err_t *err);

/* These take a request's headers as they came, or NULL. The second needs a Host that has passed. */
bool listener_has_host(arena_t *arena, const listener_t *self, const char *host);
bool listener_has_origin(arena_t *arena, const listener_t *self, const char *host,
                         const char *origin);

/* The page's URLs, each with a slash at its end: first its address, and then those for other
 * devices. `web_url` is the config's, or NULL, and says how the name in it is reached. */
str_list_t listener_urls(arena_t *arena, const listener_t *self, const char *web_url);
