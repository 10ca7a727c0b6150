/* An operation is a chain of steps. Each gets a reply, and sends the next request or begins a wait.
 * A step that does neither was the last. */
#pragma once

#include "tools/client/operation.h"

/* Runs `step`, which may be NULL, and ends the operation if nothing is then awaited. */
void step_run(client_op_t *self, operation_step_fn *step, const envelope_t *in);

/* Ends the operation now. Its owner may free it. */
void step_finish(client_op_t *self, const msg_t *reply, const err_t *err);

/* Returns the error that the operation will end with, for the caller to fill. */
err_t *step_fail(client_op_t *self);

PRINTF_LIKE(3) void step_report(client_op_t *self, report_t kind, const char *format, ...);

/* A follower's `on_event`, whose context is the operation. */
void step_report_notice(void *context, const event_t *event);

/* The choices for `on_end`. With step_on_reply a refusal ends the operation. With step_on_any_reply
 * it goes to the next step, like any reply. */
exchange_fn step_on_reply, step_on_any_reply;

/* Sends the query to the actor that serves it. `then` gets the reply, and may be NULL. */
void step_send(client_op_t *self, query_t query, exchange_fn *on_end, operation_step_fn *then);
void step_ask(client_op_t *self, msg_t msg, operation_step_fn *then);

/* Looks the session up, which `then` finds in `self->session`. */
void step_find(client_op_t *self, const char *session, operation_step_fn *then);

/* Sends a request for work that runs git, with this process's environment. */
void step_ask_git(client_op_t *self, msg_t msg, exchange_fn *on_end, operation_step_fn *then);

/* Waits as operation_await does. `then` also gets the wait's failure, as a refusal. */
void step_await(client_op_t *self, const session_t *session, settled_fn *is_settled,
                const void *context, int64_t timeout_ms, operation_step_fn *then);
