/* How a keeper starts the proxy of a command in the sandbox. The keeper has the listeners, which
 * were made on the sandbox's network, and starts the proxy outside it at the first connection to
 * any. So the proxy outlives every actor, and a command that makes no connection pays nothing for
 * it.
 *
 * The proxy's one argument is a folder that goes with the claim, in which it and `shell` tell each
 * other of hosts. Its environment has the user's own proxy variables, as the command would have had
 * them, and nothing else. */
#pragma once

#define PROXY_PROGRAM "proxy"

enum {
    /* A stream socket to the keeper. At its end the proxy closes its listeners, finishes the
     * forwarded connections, which may be another command's, and exits. */
    PROXY_KEEPER_FD = 3,
    /* Listeners follow, up to the first descriptor that is not open. This one is for HTTP and
     * CONNECT. Each of the others is forwarded to its own port on this machine's loopback. */
    PROXY_LISTENER_FD = 4,
};

/* What the proxy writes to the keeper, a byte at a time. */
enum {
    PROXY_ASKS = '?',    /* a new host waits for `shell`: notify it, and stop the command's clock */
    PROXY_GOES_ON = '.', /* none waits any more */
};
