/* The user's own proxy, which this process's environment names. Its address may hold a password, so
 * no error quotes it. */
#pragma once

#include "proto/net/destination.h"
#include "proto/net/libcurl.h"

/* Loads libcurl if there is any such proxy. Call it before any thread starts. */
void upstream_init(void);

/* The one that serves this destination, or NULL. */
const char *upstream_for(const destination_t *destination, bool is_connect);

typedef struct {
    CURL *easy; /* it owns the socket, and may have TLS on it: use curl.easy_send and easy_recv */
    int fd;
    const char *fields; /* for a request in absolute form; NULL if it leads to the server itself */
} upstream_t;

/* Blocks. Unless it `needs_tunnel`, an HTTP proxy is left to take a request, since many allow
 * CONNECT only to port 443. */
int upstream_connect(arena_t *arena, const char *proxy, const destination_t *destination,
                     bool needs_tunnel, upstream_t *self, err_t *err);
