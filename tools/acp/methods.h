/* What an editor may ask. A method is a row in methods.c, and a function that is its op's first
 * step. By then its parameters have the types that the row gives. */
#pragma once

#include "tools/acp/pane.h"

/* For a request or a notification. It may take the arena over. */
void methods_dispatch(editor_t *editor, const jsonrpc_t *message, arena_t **arena_p);

/* Fails the op unless its session is open on this connection. */
bool method_has_session(op_t *op);

/* sessions.c */
op_fn method_new, method_load, method_resume, method_list;

/* turns.c */
op_fn method_prompt, method_cancel, method_close, method_cancel_request;

/* choices.c */
op_fn method_set_mode, method_set_config_option;
