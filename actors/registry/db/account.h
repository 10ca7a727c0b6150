/* The model's own account of a session's work, from which a merge makes its commit message. */
#pragma once

#include "actors/registry/db/context.h"

/* The last reply of each turn that has changed files since the last merge, or that a task has
 * woken, oldest first. Turns that were rewound or did not complete are left out. NULL if there is
 * none. It reads only a bounded part of the log's end. */
const char *account_of_work(registry_t *self, const session_t *session);
