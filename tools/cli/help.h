/* What the command table says, for people: as --help, and as the manual page. */
#pragma once

#include "tools/cli/lib/cli.h"

#define HELP_PURPOSE "a local host for coding agents that survives crashes"
#define HELP_ON_ID "ID is a session's id, the start of it, or its name."
#define HELP_ON_NO_ID "Without one, it is the latest session in this folder."

/* Each prints to stdout, and gives EXIT_SUCCESS. */
int help_overview(arena_t *arena);
int help_command(arena_t *arena, const command_t *command);
int help_manual_page(arena_t *arena);
