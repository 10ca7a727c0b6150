/* `troupe web`, used as its page uses it. */
#pragma once

#include "proto/base/json.h"

#include <sys/types.h>

/* Starts the server, and pairs with it. */
pid_t web_start(void);

/* Repeats the request while the host is away, as the page does. A refusal gives an "error". */
json_object *web_post(const char *path, const char *body);

/* Reads the session's stream until that has brought this text. */
void web_await(const char *session, const char *text);
