/* A client's question to MCP servers outside a turn: how they stand, or what a prompt of theirs
 * stands for. It uses the running servers of its session, starts any others, and stops those when
 * it has replied. Nothing of it is stored: after a crash the client asks again. */
#pragma once

#include "actors/capability/mcp/mcp.h"

/* The handler of `list_servers` and `expand_prompt`. */
receive_fn inquiry_on_request;

/* Advances each inquiry, after a change in some session's connections. */
void inquiries_review(mcp_t *mcp);

void inquiry_on_response(connection_t *conn, const jsonrpc_t *response);

/* Whether the connection was started for an inquiry, and not for a session. */
bool inquiry_has_started(const connection_t *conn);

/* Frees them all. The next instance stops their servers. */
void inquiries_free(mcp_t *mcp);
