/* troupe mcp login and logout. The `mcp` actor does all of OAuth, and this process sees no token:
 * it only takes the user's browser there and back. */
#pragma once

#include "tools/cmdline/cli.h"

/* `words[0]` is the server's name or its URL. Each gives an exit code, or -1 with cli->err. */
int mcp_log_in(cli_t *cli, const str_t *words);
int mcp_log_out(cli_t *cli, const str_t *words);
