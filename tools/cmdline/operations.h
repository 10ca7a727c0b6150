/* troupe diff, rewind and tasks: each is an operation of the client library. The interactive
 * session has the same options for /diff, /undo and /tasks. */
#pragma once

#include "tools/cmdline/cli.h"
#include "tools/cmdline/table.h"

extern const command_t command_diff, command_rewind, command_tasks;

typedef struct {
    int64_t turn; /* these three are for a diff */
    bool stat;
    bool all;
    rewind_msg_t rewind;
    const char *output; /* these three are for tasks */
    const char *kill;
    bool json;
} operations_given_t;

/* Where their options go. */
extern operations_given_t operations_given;

/* Why the options do not go together, or NULL. */
const char *operations_conflict(void);

/* Starts one of the three commands, with those options. */
void operations_start(client_op_t *operation, const command_t *command, const char *session);

/* The tasks in the reply, if the operation was to list them; or else NULL. */
const task_row_list_t *operations_tasks(const msg_t *reply);
table_t operations_task_table(arena_t *arena, const task_row_list_t *rows);
