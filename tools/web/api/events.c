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
static void on_drained(visit_t *visit)
{
    stream_t *self = visit->own;
    inbox_resume(self->inbox);
    if (self->feed)
        feed_resume(self->feed);
}

static void on_end(visit_t *visit)
{
    stream_t *self = visit->own;
    feed_close(&self->feed);
    inbox_close(&self->inbox);
}

void route_events(ask_t *ask)
{
    visit_t *visit = ask->visit;
    web_t *web = ask->web;
    int64_t after;
    if (!ask_cursor(ask, "after", &after))
        return;
    stream_t *self = visit->own = arena_alloc(ask->arena, sizeof *self);
    visit->on_drained = on_drained;
    visit->on_end = on_end;
    visit_stream(visit);

    buf_t hello = {0};
    json_format(&hello, "{'read_only':%b,'folder':%s}", ask->read_only, web->folder);
    visit_send(visit, "hello", 0, buf_finish(&hello, ask->arena));
    self->inbox = inbox_open(web->client, visit);
    const char *session = ask_text(ask, "session");
    if (session)
        self->feed = feed_open(web->client, visit, session, after, row_put);
}
