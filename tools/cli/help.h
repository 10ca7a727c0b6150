/* What the command table says, for people: as --help, and as the manual page. */
#pragma once

#include "tools/cmdline/cli.h"

/* Each prints to stdout, and gives EXIT_SUCCESS. */
int help_overview(arena_t *arena);
int help_command(arena_t *arena, const command_t *command);
