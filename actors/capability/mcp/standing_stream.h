/* The GET stream of a legacy server over HTTP, on which it may send requests of its own. */
#pragma once

#include "actors/capability/mcp/transport.h"

/* Opens the stream before a request, unless it is open or the server has none. False if the message
 * is a call that must wait for it, since a server drops what it has no stream for. */
bool standing_stream_prepare(connection_t *conn, const outgoing_t *message);

void standing_stream_close(connection_t *conn);
