/* Short questions about the host and its sessions, which tests of several subjects ask. */
#pragma once

#include "tests/support/host.h"

/* The status of each finished call of a session, such as "ok denied". */
NEVER_NULL const char *inspect_statuses(const char *session);

/* Waits for a session's `count`th call to finish, from 1, and gives its output. */
NEVER_NULL const char *inspect_output(const char *session, size_t count);

/* Waits for a session's `count`th subagent to start, from 1, and gives its id. */
NEVER_NULL const char *inspect_subagent(const char *session, size_t count);

/* The folder in which a session works. */
NEVER_NULL const char *inspect_folder(const char *session);

/* The body of the latest request to the model, as JSON text. */
NEVER_NULL const char *inspect_last_request(void);

/* From `status --json`: an array of the executors, and the troubles as JSON text. */
json_object *inspect_executors(void);
NEVER_NULL const char *inspect_troubles(void);

/* How many entries a folder of the home has. */
size_t inspect_file_count(const char *folder);
