/* Answers ACP's questions on whether the model has a key. Signing in is `troupe acp --login`, which
 * the editor runs in a terminal. */
#pragma once

#include "tools/acp/op.h"

/* The items of `authMethods`, as JSON. */
NEVER_NULL const char *auth_methods(const editor_t *editor);

/* The error code for a prompt that could not be drafted. If the session lacks a key, the code tells
 * the editor to offer a sign-in. */
int auth_error_code(editor_t *editor, const session_t *session);

op_fn method_auth_status, method_logout;
