/* The host and port of a URL. The rest of a URL may be a secret. */
#pragma once

#include "proto/base/arena.h"

#include <stdbool.h>

typedef struct {
    const char *host; /* in lower case; an IPv6 address has no brackets */
    const char *port;
} address_t;

address_t address_of(arena_t *arena, const char *url);

/* Whether the host is this machine, by a name or a number that needs no look-up. */
bool address_is_local(address_t address);

/* Whether the host is this domain, or is under it. */
bool address_is_in(address_t address, const char *domain);
