/* The actions of `troupe mcp`. Each gives an exit code, or -1 with cli->err. */
#pragma once

#include "tools/cmdline/cli.h"

extern bool mcp_as_json;
int mcp_list(cli_t *cli);

/* The server's name is the second operand. */
int mcp_log_in(cli_t *cli);
int mcp_log_out(cli_t *cli);
