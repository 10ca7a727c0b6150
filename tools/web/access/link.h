/* The link that pairs a browser: a URL with a code in its fragment, which no browser sends to a
 * server or a proxy unasked. */
#pragma once

#include "proto/base/buf.h"
#include "tools/web/access/servers.h"

/* Makes a code, and prints a link with it for each of the server's URLs, one to a line of stdout.
 * A terminal is also told how to use them, with a QR code if another device could. */
int link_print(arena_t *arena, const home_t *home, const web_server_t *server, err_t *err);

/* Appends the lines of a QR code, with its margin. It is dark on light in any terminal's colours,
 * or without `has_colours` in one whose background is dark. */
void link_draw(buf_t *out, const char *link, bool has_colours);
