/* The broker's descriptors, of which each connection takes one. libzmq aborts the process if it
 * has none left to accept a connection with, and has no option to accept fewer. So this module
 * stands in for the C library's accept4, and hangs up on a connection that would take one of the
 * last few. Well before that the broker refuses clients, and says why. */
#pragma once

#include <stddef.h>

/* How many peers may stay, with room left for actors and for those that are to be refused. Call it
 * once the broker's own sockets are open. */
size_t descriptors_for_peers(void);
