/* Where a connection is to go, in the one spelling that rules and requests use. */
#pragma once

#include "proto/base/err.h"
#include "proto/base/list.h"

#include <sys/socket.h>

typedef struct {
    const char
        *host; /* ASCII in lower case with no last dot; or an address as inet_ntop gives it */
    int port;
    bool is_private; /* it is, or has been found to resolve to, a private address */
} destination_t;

/* Reads HOST, HOST:PORT, [IPV6] or [IPV6]:PORT. An address in any spelling that a resolver takes,
 * such as 0x7f.1, becomes the usual one. With a `default_port` of 0 the text must have a port. */
int destination_parse(arena_t *arena, const char *text, int default_port, destination_t *self,
                      err_t *err);

/* HOST:PORT, or [IPV6]:PORT. */
NEVER_NULL const char *destination_text(arena_t *arena, const destination_t *self);

/* Whether it is no address of the public internet: loopback, a private or link-local network, and
 * the like. */
bool address_is_private(const struct sockaddr *address);
