/* The ways out of a sandbox's network: listeners on its loopback, which the keeper holds outside,
 * and the proxy that it starts for them. proxy.h says what that program is given. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
    int *fds; /* as the proxy gets them */
    int count;
    int port;  /* for HTTP and CONNECT, or 0 */
    int epoll; /* of them all */
    int proxy; /* the socket to it, while it runs */
    int64_t proxy_born_ms;
    int crash_count; /* of proxies in a row that died at once */
    bool host_waits; /* for an answer */
} listeners_t;

/* Every function but listeners_open does nothing with this. */
#define LISTENERS_NONE                                                                             \
    {                                                                                              \
        .epoll = -1, .proxy = -1                                                                   \
    }

/* Makes those that the keeper's parameters ask for, in this network namespace. It may take *socket,
 * which is a new TCP one from there. -1 and errno if it cannot. */
int listeners_open(listeners_t *self, int *socket, int namespace);

/* Readable when listeners_serve is due; or -1. */
int listeners_fd(const listeners_t *self);

/* Starts the proxy, or reads what it says. True if a new host waits for `shell`. */
bool listeners_serve(listeners_t *self);

/* Also tells the proxy to finish. */
void listeners_close(listeners_t *self);

/* After that, waits a moment for it to exit. It stays longer only for another command's sake. */
void listeners_await_proxy(listeners_t *self);

/* Whether this NAME=value of the command's has no meaning on the sandbox's network, since it tells
 * of the user's own proxy. */
bool listeners_replace(const char *variable);

/* Writes the variables that lead programs to the proxy, as a keeper's parameters. */
void listeners_write_variables(const listeners_t *self, FILE *file);
