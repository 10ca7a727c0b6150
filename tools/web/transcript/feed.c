#include "tools/web/transcript/feed.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/bus/follower.h"
#include "tools/web/transcript/blocks.h"

#include <stdlib.h>

enum {
    BATCH_SIZE = 128 * KIB,
    /* A growing reply is sent this often, and less often while its last paragraph, list or code
     * block is long. So its cost in time and bandwidth is bounded, whatever its form. */
    PROSE_EVERY_MS = 30,
    PROSE_BYTES_PER_MS = 64,
};

struct feed {
    client_t *client;
    httpd_request_t *request;
    feed_row_fn *put_row;
    char *session;
    int64_t known; /* the page has all that was finished up to this seq, and each rewind so far */
    exchange_t exchange;
    follower_t follower;
    blocks_t *blocks;
    bool is_fresh; /* the page has yet to be told to start again */
    int64_t earlier;
    bool is_caught_up;
    char *live;
    bool has_new_live;
    alarm_t sending;
    alarm_t resting; /* no more of a growing reply is sent until this */
};

static void find_tail(void *context);

static void stop(feed_t *self)
{
    exchange_cancel(&self->exchange);
    follower_stop(&self->follower);
    alarm_cancel(&self->sending);
    alarm_cancel(&self->resting);
    blocks_destroy(&self->blocks);
}

static void send_news(void *context);

static void put_open_blocks(feed_t *self, buf_t *out)
{
    blocks_put_calls(self->blocks, out);
    size_t unsettled = alarm_is_set(&self->resting) ? 0 : blocks_put_prose(self->blocks, out);
    if (unsettled)
        peer_after(client_peer(self->client), &self->resting,
                   PROSE_EVERY_MS + (int64_t)(unsettled / PROSE_BYTES_PER_MS), send_news, self);
}

static void send_blocks(feed_t *self, bool with_open)
{
    buf_t out = {0};
    json_format(&out, "{'blocks':[");
    size_t empty_size = out.size;
    blocks_put_finished(self->blocks, &out);
    if (with_open)
        put_open_blocks(self, &out);
    bool has_news = out.size > empty_size || self->is_fresh;
    buf_putc(&out, ']');
    if (self->is_fresh)
        json_format(&out, self->earlier ? ",'fresh':true,'earlier':%i" : ",'fresh':true",
                    self->earlier);
    buf_putc(&out, '}');
    self->is_fresh = false;
    if (has_news)
        httpd_send(self->request, "blocks", self->follower.cursor, out.data);
    buf_free(&out);
}

static void send_news(void *context)
{
    feed_t *self = context;
    follower_pause(&self->follower, httpd_is_backed_up(self->request));
    if (self->follower.paused || !self->is_caught_up)
        return;
    send_blocks(self, true);
    if (self->has_new_live)
        httpd_send(self->request, "live", 0, self->live);
    self->has_new_live = false;
}

static void send_soon(feed_t *self)
{
    if (!alarm_is_set(&self->sending))
        peer_after(client_peer(self->client), &self->sending, 0, send_news, self);
}

static void on_event(void *context, const event_t *event)
{
    feed_t *self = context;
    if (event->type == EVENT_REWIND_ENDED && !event->rewind_ended.failure &&
        event->seq > self->known) {
        /* Turns anywhere in the session may have gone, or come back. */
        stop(self);
        self->known = 0;
        find_tail(self);
        return;
    }
    blocks_add(self->blocks, event);
    if (blocks_finished_size(self->blocks) > BATCH_SIZE)
        send_blocks(self, false);
    send_soon(self);
}

static void on_head(void *context, const session_t *state)
{
    feed_t *self = context;
    if (!state)
        return;
    arena_t *arena = arena_new();
    buf_t live = {0};
    json_format(&live, "{'row':");
    self->put_row(&live, arena, state);
    blocks_put_live(self->blocks, &live, state);
    buf_putc(&live, '}');
    self->has_new_live |= !text_equal(self->live, live.data);
    mem_assign(&self->live, live.data);
    self->is_caught_up = true;
    send_soon(self);
    buf_free(&live);
    arena_destroy(&arena);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    feed_t *self = context;
    buf_t out = {0};
    json_format(&out, "{'error':%s}", refusal->reason);
    stop(self);
    httpd_send(self->request, "gone", 0, out.data);
    buf_free(&out);
}

static void follow(feed_t *self, const tail_msg_t *tail)
{
    static const follower_ops_t ops = {on_event, on_head, on_refused};
    /* A page that has missed more than the tail starts again with that. */
    int64_t head = tail->session.revision;
    self->is_fresh = !self->known || self->known < tail->after || self->known > head;
    self->blocks = blocks_new(tail, self->is_fresh ? 0 : self->known);
    self->known = self->is_fresh ? head : self->known;
    self->earlier = tail->after;
    self->is_caught_up = false;
    mem_assign(&self->session, tail->session.id);
    follow_msg_t query = {self->session, tail->after, .wait = true, .live = true, .printed = true};
    follower_start(&self->follower, client_peer(self->client), &query, &ops, self);
}

static void on_tail(void *context, const envelope_t *in, const err_t *err)
{
    feed_t *self = context;
    if (!err)
        follow(self, &in->msg.tail);
    else if (in)
        on_refused(self, &(refused_msg_t){.reason = err->text});
    else
        peer_after(client_peer(self->client), &self->sending, SECOND_MS, find_tail, self);
}

static void find_tail(void *context)
{
    feed_t *self = context;
    query_t query = {.msg = {MSG_FIND_TAIL, .find_tail.session = self->session}, .timeout_ms = -1};
    client_send(self->client, &self->exchange, &query, on_tail, self);
}

feed_t *feed_open(client_t *client, httpd_request_t *request, const char *session, int64_t after,
                  feed_row_fn *put_row)
{
    feed_t *self = mem_alloc(sizeof *self);
    *self = (feed_t){client, request, put_row, mem_strdup(session), .known = after};
    find_tail(self);
    return self;
}

void feed_resume(feed_t *self)
{
    if (self->blocks)
        send_soon(self);
}

void feed_close(feed_t **self_p)
{
    feed_t *self = *self_p;
    if (!self)
        return;
    stop(self);
    free(self->session);
    free(self->live);
    free(self);
    *self_p = NULL;
}
