/* The link that pairs a browser: a URL with a code in its fragment, which no browser sends to a
 * server or a proxy unasked. */
#pragma once

#include "tools/web/access/servers.h"

/* Makes a code, and prints a link with it for each of the server's URLs, one to a line of stdout.
 * A terminal is also told how to use them, and gets a QR code of the one for a phone. */
int link_print(arena_t *arena, const home_t *home, const web_server_t *server, err_t *err);
