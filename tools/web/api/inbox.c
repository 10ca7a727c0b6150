#include "tools/web/api/inbox.h"

#include "proto/session/review/review.h"
#include "proto/session/session.h"
#include "tools/client/listing.h"
#include "tools/web/api/row.h"

#include <stdlib.h>

enum {
    FIRST_COUNT = 25,
    FIRST_NEEDS_COUNT = 100, /* more, since the tab's title counts them */
    GATHER_MS = 30,          /* changes that come together are drawn together */
    UNSENT_SIZE_MAX = 128 * KIB,
    BACKLOG_COUNT_MAX = 500,
    LOOK_EVERY_MS = 500,
    SILENCE_MS = 5000, /* a host that has just started holds its lists back for up to 3 s */
};

typedef enum {
    INBOX_STALE, /* the page's rows are to be replaced, once the host and the browser are ready */
    INBOX_LISTING,
    INBOX_LIVE,
} phase_t;

struct inbox {
    client_t *client;
    httpd_request_t *request;
    phase_t phase;
    bool is_up; /* as the page was last told */

    session_group_t group; /* that is being listed */
    int64_t head;          /* the log's head when the first group was listed */
    exchange_t exchange;
    listing_t changes;

    /* What has yet to be sent: the insides of two JSON arrays and an object. */
    buf_t rows;
    buf_t deleted;
    buf_t next;
    alarm_t sending;
    alarm_t looking;
};

static void tell_host(inbox_t *self, bool is_up)
{
    if (is_up != self->is_up)
        httpd_send(self->request, "host", 0, is_up ? "{\"up\":true}" : "{\"up\":false}");
    self->is_up = is_up;
}

static void drop_unsent(inbox_t *self)
{
    alarm_cancel(&self->sending);
    buf_free(&self->rows);
    buf_free(&self->deleted);
    buf_free(&self->next);
}

static void stop(inbox_t *self)
{
    exchange_cancel(&self->exchange);
    listing_stop(&self->changes);
    drop_unsent(self);
    self->phase = INBOX_STALE;
}

static void send_rows(inbox_t *self)
{
    buf_t data = {0};
    json_format(&data, "{'rows':[%j],'deleted':[%j]", buf_text(&self->rows),
                buf_text(&self->deleted));
    if (self->phase == INBOX_LISTING)
        json_format(&data, ",'whole':true,'next':{%j}", buf_text(&self->next));
    buf_putc(&data, '}');
    httpd_send(self->request, "rows", 0, data.data);
    buf_free(&data);
    drop_unsent(self);
}

static void add_rows(inbox_t *self, const session_list_t *sessions)
{
    LIST_EACH (session, sessions) {
        if (!review_group(session) || session_is_unused(session))
            continue;
        json_put_comma(&self->rows);
        row_put(&self->rows, client_peer(self->client)->scratch, session);
    }
}

/* Changes. */

static void send_changes(void *context)
{
    inbox_t *self = context;
    if ((self->rows.size || self->deleted.size) && !httpd_is_backed_up(self->request))
        send_rows(self);
}

/* If the inbox is far behind the host, or the browser far behind the inbox, it is quicker to list
 * the rows afresh. */
static void send_soon(inbox_t *self)
{
    bool is_much = self->rows.size + self->deleted.size > UNSENT_SIZE_MAX;
    if ((is_much && httpd_is_backed_up(self->request)) ||
        listing_backlog(&self->changes) > BACKLOG_COUNT_MAX)
        stop(self);
    else if (!alarm_is_set(&self->sending))
        peer_after(client_peer(self->client), &self->sending, GATHER_MS, send_changes, self);
}

static void on_changed(void *context, const sessions_msg_t *page)
{
    add_rows(context, &page->sessions);
    send_soon(context);
}

static void on_deleted(void *context, const char *session)
{
    inbox_t *self = context;
    json_put_comma(&self->deleted);
    json_put_str(&self->deleted, session);
    send_soon(self);
}

static void on_failed(void *context, const err_t *err)
{
    (void)err;
    stop(context);
    tell_host(context, false);
}

/* The first rows. */

static exchange_fn on_group;

static void list_group(inbox_t *self, session_group_t group)
{
    self->group = group;
    list_sessions_msg_t list = {.group = group,
                                .limit = group == GROUP_NEEDS ? FIRST_NEEDS_COUNT : FIRST_COUNT};
    query_t query = {.msg = {MSG_LIST_SESSIONS, .list_sessions = list}, .timeout_ms = SILENCE_MS};
    client_send(self->client, &self->exchange, &query, on_group, self);
}

/* A session that moves between groups meanwhile may be missed, and then comes as a change. */
static void on_group(void *context, const envelope_t *in, const err_t *err)
{
    inbox_t *self = context;
    if (err) {
        on_failed(self, err);
        return;
    }
    const sessions_msg_t *page = &in->msg.sessions;
    if (self->group == GROUP_NEEDS)
        self->head = page->head;
    add_rows(self, &page->sessions);
    if (page->next) {
        json_put_key(&self->next, enum_name(&kind_session_group, self->group));
        json_format(&self->next, "%i", page->next);
    }
    if (self->group < GROUP_IDLE) {
        list_group(self, self->group + 1);
        return;
    }
    tell_host(self, true);
    send_rows(self);
    self->phase = INBOX_LIVE;
    static const listing_ops_t ops = {on_changed, on_failed, on_deleted};
    listing_watch(&self->changes, self->client, self->head, &ops, self);
}

void inbox_resume(inbox_t *self)
{
    if (self->phase == INBOX_LIVE) {
        send_changes(self);
    } else if (self->phase == INBOX_STALE && client_has_host(self->client) &&
               !httpd_is_backed_up(self->request)) {
        self->phase = INBOX_LISTING;
        list_group(self, GROUP_NEEDS);
    }
}

/* The rows are listed afresh for each new host, which may have purged the record of a deletion. */
static void look_at_host(void *context)
{
    inbox_t *self = context;
    if (!client_has_host(self->client))
        on_failed(self, NULL);
    inbox_resume(self);
    peer_after(client_peer(self->client), &self->looking, LOOK_EVERY_MS, look_at_host, self);
}

inbox_t *inbox_open(client_t *client, httpd_request_t *request)
{
    inbox_t *self = mem_alloc(sizeof *self);
    *self = (inbox_t){client, request, .is_up = true};
    look_at_host(self);
    return self;
}

void inbox_close(inbox_t **self_p)
{
    inbox_t *self = *self_p;
    if (!self)
        return;
    stop(self);
    alarm_cancel(&self->looking);
    free(self);
    *self_p = NULL;
}
