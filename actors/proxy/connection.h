/* One connection out of the sandbox, from its request to its end. */
#pragma once

#include "actors/proxy/permits.h"

typedef struct connection connection_t;

/* What connections share. Each adds itself to `open`, and leaves it when it ends. */
typedef struct {
    arena_t *arena;
    poller_t *poller;
    alarms_t alarms;
    permits_t *permits;
    LIST_OF(connection_t *) open;
} proxy_t;

/* Each takes a socket that does not block: of a client of the proxy, or of one that is to reach
 * this port of the machine's loopback. */
void connection_serve(proxy_t *proxy, int fd);
void connection_forward(proxy_t *proxy, int fd, int port);

/* The command has ended. A connection that it made has a moment to deliver what was sent. A
 * forwarded one may be another command's, and goes on. */
void connection_wind_up(connection_t *self);
