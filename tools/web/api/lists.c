/* The routes for more of a group's rows, and for search. The registry answers both in bounded
 * pages. A reply here joins pages until they fill a screen or its time is up, and has the cursor
 * `next`, from which the browser asks for more. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/web/api/query.h"
#include "tools/web/api/row.h"

enum { ROW_COUNT = 50, HIT_COUNT = 20, REPLY_WITHIN_MS = 150 };

/* It is in the request's arena. */
typedef struct {
    route_args_t *args;
    msg_t query;
    exchange_t exchange;
    int64_t deadline_ms;
    str_list_t sessions; /* the ids of the items */
    buf_t items;         /* the inside of a JSON array */
} reply_t;

static void on_end(httpd_request_t *request)
{
    reply_t *self = request->own;
    exchange_cancel(&self->exchange);
    buf_free(&self->items);
}

static reply_t *begin(route_args_t *args, msg_t query)
{
    reply_t *self = args->request->own = arena_alloc(args->arena, sizeof *self);
    *self = (reply_t){args, query, .deadline_ms = clock_steady_ms() + REPLY_WITHIN_MS};
    args->request->on_end = on_end;
    return self;
}

static void ask_host(reply_t *self, msg_t msg, exchange_fn *then)
{
    client_send(self->args->web->client, &self->exchange, &(query_t){.msg = msg}, then, self);
}

/* Starts a session's item, unless it has one. */
static bool begin_item(reply_t *self, const char *session)
{
    arena_t *arena = self->args->arena;
    if (str_list_has(&self->sessions, session))
        return false;
    *LIST_PUSH(arena, &self->sessions) = arena_strdup(arena, session);
    json_put_comma(&self->items);
    return true;
}

static void continue_or_reply(reply_t *self, int64_t next, size_t enough, exchange_fn *then)
{
    if (next && self->sessions.count < enough && clock_steady_ms() < self->deadline_ms)
        ask_host(self, self->query, then);
    else
        httpd_reply_json(self->args->request, "{'items':[%j],'next':%i}", buf_text(&self->items),
                         next);
}

static bool has_failed(reply_t *self, const envelope_t *in, const err_t *err)
{
    if (err)
        httpd_fail(self->args->request, in ? STATUS_CONFLICT : STATUS_UNAVAILABLE, "%s", err->text);
    return err;
}

/* Rows. */

static void on_sessions(void *context, const envelope_t *in, const err_t *err)
{
    reply_t *self = context;
    if (has_failed(self, in, err))
        return;
    const sessions_msg_t *page = &in->msg.sessions;
    LIST_EACH (session, &page->sessions)
        if (begin_item(self, session->id))
            row_put(&self->items, self->args->arena, session);
    self->query.list_sessions.before = page->next;
    continue_or_reply(self, page->next, ROW_COUNT, on_sessions);
}

void route_sessions(route_args_t *args)
{
    const char *name = query_text(args, "group");
    list_sessions_msg_t query = {.group = enum_value(&kind_session_group, name),
                                 .limit = ROW_COUNT};
    if (name && !query.group) {
        httpd_fail(args->request, STATUS_BAD_REQUEST,
                   "`group` must be needs, review, failed, running or idle");
    } else if (query_cursor(args, "before", &query.before)) {
        reply_t *self = begin(args, (msg_t){MSG_LIST_SESSIONS, .list_sessions = query});
        ask_host(self, self->query, on_sessions);
    }
}

/* Search. */

static void add_hit(reply_t *self, const hit_t *hit)
{
    if (begin_item(self, hit->session))
        json_format(&self->items,
                    "{'id':%s,'name':%s,'title':%s,'folder':%s,'time':%i,'kind':%s,'text':%s}",
                    hit->session, hit->name, hit->title, hit->cwd, hit->time, hit->kind, hit->text);
}

static void on_hits(void *context, const envelope_t *in, const err_t *err)
{
    reply_t *self = context;
    if (has_failed(self, in, err))
        return;
    const hits_msg_t *page = &in->msg.hits;
    LIST_EACH (hit, &page->hits)
        add_hit(self, hit);
    self->query.search.before = page->next;
    continue_or_reply(self, page->next, HIT_COUNT, on_hits);
}

/* The host's search does not cover names and ids, so the word is first looked up as one. A short
 * word that matches the start of an id is taken for chance. */
static void on_named(void *context, const envelope_t *in, const err_t *err)
{
    enum { ID_PREFIX_SIZE_MIN = 6 };
    reply_t *self = context;
    if (!in && has_failed(self, in, err))
        return;
    const char *typed = self->query.search.words.items[0];
    const session_t *session = err ? NULL : &in->msg.found.session;
    if (session && (text_equal(session->name, typed) || strlen(typed) >= ID_PREFIX_SIZE_MIN))
        add_hit(self, &(hit_t){session->id, .time = session->updated, .kind = "name",
                               .name = session->name, .title = session->title,
                               .cwd = session_origin(session)});
    ask_host(self, self->query, on_hits);
}

void route_search(route_args_t *args)
{
    search_msg_t query = {0};
    const char *typed = query_text(args, "q");
    if (!typed) {
        httpd_fail(args->request, STATUS_BAD_REQUEST, "give the words to look for as `q`");
        return;
    }
    if (!query_cursor(args, "before", &query.before))
        return;
    *LIST_PUSH(args->arena, &query.words) = typed;
    reply_t *self = begin(args, (msg_t){MSG_SEARCH, .search = query});
    if (query.before)
        ask_host(self, self->query, on_hits);
    else
        ask_host(self, (msg_t){MSG_FIND, .find.session = typed}, on_named);
}
