/* What an editor may ask. A method is a row in methods.c, and a function that is its op's first
 * step. By then its parameters have the types that the row gives. */
#pragma once

#include "tools/acp/open_session.h"

/* Runs a request or a notification. It may take the arena over. */
void methods_dispatch(editor_t *editor, const jsonrpc_t *message, arena_t **arena_p);

/* sessions.c */
op_fn method_new, method_load, method_resume, method_list, method_set_title, method_set_mode,
    method_set_config_option;

/* The first and last steps of an op that makes a session and opens it. method_begin_new uses
 * `op->own`, and gives the real folder, or NULL if the op has failed. method_open_new takes a
 * `found`. */
const char *method_begin_new(op_t *op);
op_reply_fn method_open_new;

/* history.c */
op_fn method_fork, method_delete, method_turns, method_rewind;

/* turns.c */
op_fn method_prompt, method_cancel, method_close, method_cancel_request;
