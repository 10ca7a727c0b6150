/* GET /api/events: a page's one stream. It has the inbox always, and a session if it names one. */
#include "tools/web/api/inbox.h"
#include "tools/web/api/query.h"
#include "tools/web/api/row.h"
#include "tools/web/transcript/feed.h"

typedef struct {
    inbox_t *inbox;
    feed_t *feed; /* NULL with no session */
} stream_t;

/* The inbox goes first, so that a long transcript does not hold up what needs the user. */
static void on_drained(httpd_request_t *request)
{
    stream_t *self = request->own;
    inbox_resume(self->inbox);
    if (self->feed)
        feed_resume(self->feed);
}

static void on_end(httpd_request_t *request)
{
    stream_t *self = request->own;
    feed_close(&self->feed);
    inbox_close(&self->inbox);
}

void route_events(route_args_t *args)
{
    httpd_request_t *request = args->request;
    web_t *web = args->web;
    int64_t after;
    if (!query_cursor(args, "after", &after))
        return;
    stream_t *self = request->own = arena_alloc(args->arena, sizeof *self);
    request->on_drained = on_drained;
    request->on_end = on_end;
    httpd_stream(request);

    buf_t hello = {0};
    json_format(&hello, "{'read_only':%b,'folder':%s}", args->read_only, web->folder);
    httpd_send(request, "hello", 0, buf_finish(&hello, args->arena));
    self->inbox = inbox_open(web->client, request);
    const char *session = query_text(args, "session");
    if (session)
        self->feed = feed_open(web->client, request, session, after, row_put);
}
