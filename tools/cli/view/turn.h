/* One job, from its prompt to its end, through any restart of the host. */
#pragma once

#include "tools/cli/view/view.h"
#include "tools/client/draft.h"
#include "tools/cmdline/cli.h"

/* Sends the prompt and shows its turn, with every round of its check. Ctrl-C and a timeout stop all
 * of that. Gives the exit code, or -1. */
int turn_follow(cli_t *cli, const draft_t *draft, view_style_t style);
