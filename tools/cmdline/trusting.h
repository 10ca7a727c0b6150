/* Shows a person what trust would let run or be allowed, and asks them. */
#pragma once

#include "store/project/survey.h"
#include "tools/cmdline/cli.h"

/* Shows it all, and gives the trust with `yes`, or if the person at the terminal agrees. Returns an
 * exit code, or -1 with cli->err. */
int trusting_ask(cli_t *cli, survey_t *survey, scope_t scope, bool yes);

/* Asks at a terminal about what a session in the folder would skip, unless the same has been
 * offered before. A failure is a warning, since the session can do without. */
void trusting_offer(cli_t *cli, const char *folder);

/* Whether trusting_offer would ask. */
bool trusting_is_due(cli_t *cli, const char *folder);
