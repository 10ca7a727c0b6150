/* An agent of the Agent Client Protocol on stdin and stdout, as a thin client of the host. It keeps
 * nothing that the log lacks, so it may be killed at any moment.
 *
 *   transport     the lines in and out        methods   one row for each method
 *   editor        the connection              op        a request of the editor's, under way
 *   open_session  a session that is open      updates   its timeline, as updates
 *   call_view     a tool call, as updates     asks      the requests that go to the editor
 *   blocks        a prompt's content          choices   modes and models
 *   attach        its MCP servers             commands  its slash commands */
#pragma once

#include "tools/client/client.h"

typedef struct {
    const char *agent; /* the agent that new sessions host, or NULL */
    toggle_t sandbox;  /* for each session that is made, prompted or changed here */
    bool detach_on_close;
} acp_options_t;

/* Serves until stdin ends or stdout is closed. */
int acp_serve(client_t *client, const home_t *home, const acp_options_t *options, err_t *err);
