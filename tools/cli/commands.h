/* Every command, in the order of the help. The manual page and the completions come from it too. */
#pragma once

#include "tools/cmdline/cli.h"

#define COMMAND_DEFAULT "chat" /* for a line that names none */

typedef struct {
    const char *heading; /* a row is a heading or a command, and the last is neither */
    const command_t *command;
} command_row_t;

extern const command_row_t command_rows[];

#define COMMANDS_EACH(row)                                                                         \
    for (const command_row_t *row = command_rows; row->heading || row->command; row++)

/* Both give NULL if no command has that name. commands_need then also says so, and what was
 * probably meant. */
const command_t *commands_find(const char *name);
const command_t *commands_need(arena_t *arena, const char *name);

/* "troupe log [OPTIONS] [ID]", and "-f, --file FILE". */
NEVER_NULL const char *command_usage(arena_t *arena, const command_t *command);
NEVER_NULL const char *command_option(arena_t *arena, const option_t *option);
