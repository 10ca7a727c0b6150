/* One session's part of a page's stream: the events `blocks`, `live` and `gone`. It starts at the
 * session's end and follows it through any restart of the host. While the browser is behind it
 * stands still, and holds little more than a cursor. */
#pragma once

#include "tools/client/client.h"
#include "tools/web/http/http.h"

typedef struct feed feed_t;

/* Writes a session's whole Row. */
typedef void feed_row_fn(buf_t *out, arena_t *arena, const session_t *session);

/* `request` is a stream already. `after` is the last id that the page has had for this session, or
 * 0. The feed takes none of the request's callbacks: its owner calls the two below from them. */
NEVER_NULL feed_t *feed_open(client_t *client, httpd_request_t *request, const char *session,
                             int64_t after, feed_row_fn *put_row);

/* For the request's `on_drained`. */
void feed_resume(feed_t *self);

/* For the request's `on_end`. The feed may be NULL. */
void feed_close(feed_t **self_p);
