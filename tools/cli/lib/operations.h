/* troupe diff, rewind and tasks: each is an operation of the client library. The interactive
 * session has the same options for /diff, /undo and /tasks. */
#pragma once

#include "tools/cli/lib/cli.h"
#include "tools/cli/lib/table.h"

extern const command_t command_diff, command_rewind, command_tasks;

/* Where their options go. */
extern operation_args_t operations_given;
extern bool operations_json;

/* Why the options do not go together, or NULL. */
const char *operations_conflict(void);

table_t operations_task_table(arena_t *arena, const task_row_list_t *rows);
