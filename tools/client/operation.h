/* What a client asks of the host, carried through to its end. An operation does not block or print:
 * it goes on from client_step, and reports to its owner, who only draws. */
#pragma once

#include "proto/bus/follower.h"
#include "tools/client/client.h"
#include "tools/client/mcp/servers.h"

typedef enum {
    REPORT_OUTPUT, /* part of the result, which need not be UTF-8 or end a line */
    REPORT_NOTE,   /* what the user should know */
    REPORT_HINT,
} report_t;

typedef struct {
    /* Optional. It must not stop the operation. */
    void (*on_report)(void *context, report_t kind, const char *text);
    /* Called once, perhaps before the start returns, and may free the operation or start another.
     * `err` is NULL for success. `reply` is the host's last, and NULL if the host was silent. */
    void (*on_end)(void *context, const msg_t *reply, const err_t *err);
    int64_t timeout_ms;   /* for each reply, as in query_t; but with 0, git has no limit */
    bool wakes_host;      /* it starts a host that `down` has stopped */
    bool forgives_config; /* git runs even if the config has a mistake */
    bool deletes_at_once; /* it leaves the end of a deleted session's work to the host */
    bool is_attentive;    /* its owner shows the job's end, so no notification is sent */
} operation_ops_t;

typedef struct client_op client_op_t;
typedef void operation_step_fn(client_op_t *self, const envelope_t *in);
typedef bool settled_fn(const session_t *state, const void *context);

/* Start from a zeroed one, with the first three set. It runs one operation at a time. */
struct client_op {
    client_t *client;
    const operation_ops_t *ops;
    void *context;

    arena_t *arena; /* NULL while it is idle */
    msg_t request;
    const session_t *session; /* the latest state that it has seen */
    operation_step_fn *then;
    err_t *failure;
    exchange_t exchange;
    follower_t follower;
    alarm_t timer;
    settled_fn *is_settled;
    const void *settled_context;
    union { /* what each kind of operation keeps between its steps */
        struct {
            bool stat;
            bool all;
        } diff;
        struct {
            config_t *config;
            sandbox_t sandbox;
        } fork;
        task_row_list_t tasks;
        servers_t servers;
        struct {
            stop_msg_t stop;
            const char *trash; /* where the worktree's ignored files go, if it has any */
            int tries;
        } deletion;
    };
};

/* Sends a request of docs/wire.md, and does what its sender must: makes a key if it has none, gives
 * git this process's environment, leaves a stop or pause for a host that is down, and asks again
 * for a fork's batches, a task's output and the pages of tasks. A rewind, a merge and
 * `list_servers` are reported in words, `kill_task` waits for the end, and a deletion spares
 * unmerged work.
 * `secrets` is the private part, as of a prompt (draft.h), or NULL. A merge that has them is one
 * that its sender has drafted, and is sent as it is. */
void operation_send(client_op_t *self, const msg_t *request, const secrets_t *secrets);

/* Reports what the session's turns changed, or one `turn`; with `all`, what anyone did meanwhile.
 * For a worktree, with neither, it is what a merge would bring. */
void operation_diff(client_op_t *self, const char *session, int64_t turn, bool stat, bool all);

/* Ends with a `found` at the first state after `session` that is settled, which it checks whenever
 * a turn, a script or something in the background ends, or a request opens. A `timeout_ms` of -1 is
 * none. */
void operation_await(client_op_t *self, const session_t *session, settled_fn *is_settled,
                     const void *context, int64_t timeout_ms);

bool operation_is_running(const client_op_t *self);

/* Gives up what is running, with no `on_end`. The host may still do it. */
void operation_stop(client_op_t *self);
