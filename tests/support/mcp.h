/* The scripted MCP server of tests/mcp-server/answer.h, for end-to-end tests. It keeps its files in
 * the workspace. */
#pragma once

#include "tests/support/host.h"

#define MCP_PROGRAM BUILD_FOLDER "/tests/mcp-server/mcp-server"

/* The members of a config's entry for a server with one trait, or with "" none: one that troupe
 * starts, and one over HTTP that is started here. */
NEVER_NULL const char *mcp_stdio(const char *name, const char *trait);
NEVER_NULL const char *mcp_http(const char *name, const char *trait);

/* A config in mode auto whose one server is "docs", with these members. */
void mcp_config(const char *members);

/* A reply for a script: a call of docs' echo with these arguments. */
#define ECHO(arguments) "{'calls':[{'name':'mcp__docs__echo','input':" arguments "}]}"

/* The entries of one type in a server's record: "start", "end", a method, "response" and so on. */
json_object *mcp_heard(const char *name, const char *type);
size_t mcp_count(const char *name, const char *type);

/* The pid of the server's latest start. */
pid_t mcp_pid(const char *name);

/* The MCP tools in the latest request to the model, with spaces between. */
NEVER_NULL const char *mcp_offered(void);

/* The status and output of each call of a session, as "ok: text|error: text". */
NEVER_NULL const char *mcp_results(const char *session);

/* The texts of a session's notices, with spaces between. */
NEVER_NULL const char *mcp_notices(const char *session);

/* Runs a first turn to its end, and gives the session. */
NEVER_NULL const char *mcp_turn(void);

/* The same up to the moment at which docs has the first call. */
NEVER_NULL const char *mcp_turn_in_call(void);
