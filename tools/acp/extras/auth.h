/* Whether the model has a key, as ACP asks it. The signing in itself is `troupe acp --login`, which
 * the editor runs in a terminal. */
#pragma once

#include "tools/acp/op.h"

/* The items of `authMethods`, as JSON. */
NEVER_NULL const char *auth_methods(const editor_t *editor);

/* The code for a prompt that could not be made. It tells the editor to offer a sign-in if that is
 * what the session lacks. */
int auth_error_code(editor_t *editor, const session_t *session);

op_fn method_auth_status, method_logout;
