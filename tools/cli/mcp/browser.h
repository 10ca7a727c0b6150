/* The user's browser in a login: it is sent to an address, and comes back to a port on loopback.
 * If it runs on another machine it cannot, and the user pastes the address that it ended at. */
#pragma once

#include "proto/base/arena.h"
#include "proto/base/err.h"
#include "proto/os/poller.h"

typedef struct browser browser_t;

/* Listens on `fixed_port`, or with 0 on one that is free. The arena keeps what is returned. */
browser_t *browser_new(arena_t *arena, poller_t *poller, int fixed_port, err_t *err);
void browser_close(browser_t **self_p);

/* The address to which the browser is to be sent back. */
NEVER_NULL const char *browser_redirect(const browser_t *self);

/* Prints the address, opens it if there is a browser, and starts to read stdin. */
void browser_send(browser_t *self, const char *address);

/* The address with which it came back, or NULL until then. An address with the `state` of some
 * other login does not count, since any web page can make a browser visit the port. */
const char *browser_return(const browser_t *self);

/* Shows a line of text in the page that came back, if there is one. */
void browser_tell(browser_t *self, const char *text);
