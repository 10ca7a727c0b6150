/* Operations on a session that take several messages. None blocks or prints: each goes on from
 * client_step, and reports to its owner, who only draws. */
#pragma once

#include "proto/bus/follower.h"
#include "tools/client/client.h"

typedef enum {
    REPORT_OUTPUT, /* part of the result, which need not be UTF-8 or end a line */
    REPORT_NOTE,   /* what the user should know */
    REPORT_HINT,
    REPORT_ERROR, /* the last report is one of these two */
    REPORT_DONE,
} report_t;

/* Neither may stop the operation, or start another. */
typedef struct {
    void (*on_report)(void *context, report_t kind, const char *text);
    void (*on_tasks)(void *context, const task_row_list_t *rows);
} operation_ops_t;

typedef struct {
    int64_t turn; /* these three are for a diff */
    bool stat;
    bool all;
    rewind_msg_t rewind; /* with no key or session */
    const char *output;  /* the task whose output is wanted; */
    const char *kill;    /* or that is to end; or with neither, the list */
} operation_args_t;

typedef struct client_op client_op_t;
typedef bool settled_fn(const session_t *state, const void *context);

/* Start from a zeroed one, with the first three set. It runs one operation at a time. */
struct client_op {
    client_t *client;
    const operation_ops_t *ops;
    void *context;

    bool is_running;
    const session_t *session; /* the latest state that it has seen */

    arena_t *arena;
    operation_args_t args;
    task_row_list_t tasks;
    exchange_t exchange;
    void (*then)(client_op_t *self, const envelope_t *in);
    follower_t follower;
    alarm_t deadline;
    settled_fn *is_settled;
    const void *settled_context;
};

/* Each copies its arguments. `session` is an id. */
typedef void operation_fn(client_op_t *self, const char *session, const operation_args_t *args);
operation_fn operation_diff, operation_rewind, operation_tasks;

/* Ends at the first state after `session` that is settled, which it checks whenever a turn or
 * something in the background ends, or a request opens. A `timeout_ms` of -1 is no limit. */
void operation_await(client_op_t *self, const session_t *session, settled_fn *is_settled,
                     const void *context, int64_t timeout_ms);

/* Gives up what is running, with no report, and frees what it holds. The host may still do it. */
void operation_stop(client_op_t *self);
