/* Where a connection is to go, in the one spelling that rules and requests use. */
#pragma once

#include "proto/base/err.h"
#include "proto/base/list.h"

#include <sys/socket.h>

#define HOST_NAME_BYTES "abcdefghijklmnopqrstuvwxyz0123456789-_."

enum { PORT_MAX = 65535 };

typedef struct {
    /* ASCII in lower case with no last dot; or an address as inet_ntop gives it. */
    const char *host;
    int port;
    bool is_private;     /* it is, or has been found to resolve to, a private address */
    const char *address; /* what its name resolved to, for deny and ask rules; may be NULL */
} destination_t;

/* Reads HOST, HOST:PORT, [IPV6] or [IPV6]:PORT. An address in any spelling that a resolver takes,
 * such as 0x7f.1, becomes the usual one. With a `default_port` of 0 the text must have a port. */
int destination_parse(arena_t *arena, const char *text, int default_port, destination_t *self,
                      err_t *err);

/* Splits such a text without checking it. Returns the host, and sets `port` to the rest or NULL. */
NEVER_NULL const char *destination_split(arena_t *arena, const char *text, const char **port);

/* Converts a name in any script to lower-case ASCII with no last dot, or returns NULL. It does not
 * check that the result has only HOST_NAME_BYTES. */
const char *destination_fold_name(arena_t *arena, const char *name, err_t *err);

/* HOST:PORT, or [IPV6]:PORT. With a port of 0, HOST or [IPV6]. */
NEVER_NULL const char *destination_text(arena_t *arena, const destination_t *self);

/* Whether it is no address of the public internet: loopback, a private or link-local network, and
 * the like. */
bool address_is_private(const struct sockaddr *address);

/* The address in the spelling of a destination's host. */
NEVER_NULL const char *address_text(arena_t *arena, const struct sockaddr *address);
