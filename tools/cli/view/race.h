/* Several jobs at once, each in a session of its own, from their prompts to a table of results. */
#pragma once

#include "tools/cli/view/view.h"
#include "tools/client/draft.h"
#include "tools/cmdline/cli.h"

/* Sends the prompts. If they are `detached` it prints their sessions' ids, and otherwise follows
 * them through any restart of the host; Ctrl-C and a timeout then stop them all. Gives the exit
 * code, or -1. */
int race_run(cli_t *cli, const draft_t *drafts, size_t count, view_style_t style);
