/* The inbox's part of a page's stream: the events `rows` and `host`. It sends the latest few of
 * each group, and then each session that changes. It keeps no list, so it costs the same however
 * many sessions there are; a browser that falls far behind starts again from the latest few. */
#pragma once

#include "tools/client/client.h"
#include "tools/web/http/http.h"

typedef struct inbox inbox_t;

/* `request` is a stream already. The inbox takes none of its callbacks. */
NEVER_NULL inbox_t *inbox_open(client_t *client, httpd_request_t *request);

/* For the request's `on_drained` and `on_end`. */
void inbox_resume(inbox_t *self);
void inbox_close(inbox_t **self_p);
