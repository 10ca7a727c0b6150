/* What all exchanges with a server over HTTP have in common. */
#pragma once

#include "actors/capability/mcp/connection.h"

/* Adds to a request the server's URL, and the headers that each of its requests has. */
void endpoint_address(const connection_t *conn, http_request_t *request);

/* Whether the response is a successful stream of server-sent events. */
bool endpoint_is_stream(const exchange_t *exchange);

/* Whether an id from the server is fit to be sent back in a header. */
bool endpoint_is_token(const char *text);
