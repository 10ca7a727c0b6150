/* A server at a URL, over streamable HTTP: each message is a POST, and the answer to a request is
 * its body, or an event of the stream that it opens. */
#include "actors/capability/mcp/headers.h"
#include "actors/capability/mcp/transport.h"
#include "proto/base/clock.h"
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/net/sse.h"
#include "store/config/settings.h"

#include <strings.h>

#define EVENT_STREAM "text/event-stream"

enum {
    UNANSWERED_MS = 10000, /* for what gets no answer */
    RETRY_MS = 250,
    RETRY_MAX_MS = 60000,
    RETRY_COUNT_MAX = 3,
    ERROR_SIZE_MAX = 64 * KIB,
    TOKEN_SIZE_MAX = 4 * KIB,
};

/* One message, and all the exchanges that it takes to get its answer. */
typedef struct post {
    links_t *links;
    link_t *link; /* NULL if nothing that comes of it matters */
    int64_t id;   /* of a request, or 0 */
    bool is_barrier;
    bool had_token;
    bool answered;
    const char *fault; /* why it was hung up on */

    exchange_t *exchange;
    sse_t sse;
    buf_t body;

    char *cursor; /* the id of the last event */
    bool resuming;
    int retry_count; /* since that event */
    int64_t retry_ms;
    alarm_t alarm;
    TAILQ_ENTRY(post) next;
} post_t;

static post_t *post_new(link_t *link, int64_t id)
{
    post_t *self = mem_alloc(sizeof *self);
    *self = (post_t){.links = link->links, .link = link, .id = id, .retry_ms = RETRY_MS};
    TAILQ_INSERT_TAIL(&link->links->posts, self, next);
    return self;
}

static void hang_up(post_t *self)
{
    exchange_destroy(&self->exchange);
    sse_free(&self->sse);
    buf_free(&self->body);
}

static void post_free(void *object)
{
    post_t *self = object;
    TAILQ_REMOVE(&self->links->posts, self, next);
    alarm_cancel(&self->alarm);
    hang_up(self);
    free(self->cursor);
    free(self);
}

/* What comes back. */

static bool is_token(const char *text)
{
    if (!text)
        return false;
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            return false;
    return !text_is_blank(text) && strlen(text) <= TOKEN_SIZE_MAX;
}

static bool has_succeeded(const post_t *self)
{
    return exchange_status(self->exchange) / 100 == 2;
}

static bool is_stream(const post_t *self)
{
    const char *type = exchange_header(self->exchange, "Content-Type");
    return has_succeeded(self) && type && !strncasecmp(type, EVENT_STREAM, strlen(EVENT_STREAM));
}

static void deliver(post_t *self, const jsonrpc_t *message)
{
    link_t *link = self->link;
    const char *token = self->exchange ? exchange_header(self->exchange, "Mcp-Session-Id") : NULL;
    if (!link->version && is_token(token))
        link->row.token = arena_strdup(link->arena, token);
    self->answered |= message->kind == JSONRPC_RESPONSE && message->number == self->id;
    link_receive(link, message);
}

static void deliver_error(post_t *self, const char *error)
{
    deliver(self, &(jsonrpc_t){JSONRPC_RESPONSE, .number = self->id, .error = error});
}

static void note_position(post_t *self)
{
    link_t *link = self->link;
    const char *id = buf_text(&self->sse.id);
    int64_t retry_ms = 0;
    if (number_parse(buf_text(&self->sse.retry), 0, RETRY_MAX_MS, &retry_ms))
        self->retry_ms = retry_ms;
    if (link->row.modern || !is_token(id) || text_equal(id, self->cursor))
        return;
    if (!self->cursor && !self->answered && self->id == link->call)
        link->links->ops->on_resumable(link, id);
    mem_assign(&self->cursor, id);
    self->retry_count = 0;
}

static const char *too_long(const post_t *self)
{
    return arena_printf(self->links->actor->scratch, "the answer is over the limit of %d MiB",
                        CONTENT_SIZE_MAX / MIB);
}

static void take_events(post_t *self, bytes_t data)
{
    arena_t *arena = arena_new();
    sse_result_t result = SSE_MORE;
    while (!self->answered && (result = sse_next(&self->sse, &data)) == SSE_EVENT) {
        const buf_t *text = &self->sse.data;
        if (text->size) {
            jsonrpc_t message = jsonrpc_parse(text->data, text->size, arena);
            deliver(self, &message);
            arena_clear(arena);
        }
        note_position(self);
    }
    if (result == SSE_TOO_LARGE)
        self->fault = too_long(self);
    arena_destroy(&arena);
}

static bool on_data(void *context, bytes_t data)
{
    post_t *self = context;
    if (!self->id)
        return false;
    if (is_stream(self)) {
        take_events(self, data);
        return !self->answered && !self->fault;
    }
    buf_add(&self->body, data.data, data.size);
    if (self->body.size > CONTENT_SIZE_MAX)
        self->fault = too_long(self);
    return !self->fault && (has_succeeded(self) || self->body.size < ERROR_SIZE_MAX);
}

static const char *hint_for(int status)
{
    if (status == 401 || status == 403)
        return " (check its `headers`; troupe has no OAuth)";
    if (status == 404 || status == 405 || status / 100 == 3)
        return " (check its `url`; troupe speaks streamable HTTP, and follows no redirect)";
    return "";
}

/* A response that was no stream: the answer, or what stands for one. */
static void take_body(post_t *self)
{
    arena_t *scratch = self->links->actor->scratch;
    const char *body = buf_text(&self->body);
    jsonrpc_t message = jsonrpc_parse(body, self->body.size, scratch);
    bool is_response = message.kind == JSONRPC_RESPONSE;
    int status = exchange_status(self->exchange);
    if (!is_response || (!has_succeeded(self) && message.number != self->id)) {
        const char *said = is_response && message.error ? message.error : body;
        message.error = arena_printf(scratch, "HTTP %d%s%s%s", status, hint_for(status),
                                     text_is_blank(said) ? "" : ": ", said);
        message.kind = JSONRPC_RESPONSE;
        message.result = NULL;
    }
    /* The specification says 404 for a session that has expired, and some servers say 400. */
    if (self->had_token && !self->resuming && message.error &&
        (status == 404 || (status == 400 && message.number != self->id))) {
        self->link->rejected = self->id;
        link_fail(self->link, "has ended the session: %s",
                  link_quote(self->link, scratch, message.error));
        return;
    }
    message.number = self->id;
    deliver(self, &message);
}

static void resume(void *context);

static void on_end(void *context, const char *failure, bool lasting)
{
    (void)lasting;
    post_t *self = context;
    bool is_cut = failure || is_stream(self);
    if (!self->id || self->answered) {
        /* Nothing is owed. */
    } else if (self->fault) {
        deliver_error(self, self->fault);
    } else if (is_cut && self->cursor && self->retry_count++ < RETRY_COUNT_MAX) {
        hang_up(self);
        peer_after(self->links->actor->peer, &self->alarm, self->retry_ms, resume, self);
        return;
    } else if (is_cut) {
        deliver_error(self, failure ? failure : "the connection ended before the answer");
    } else {
        take_body(self);
    }
    post_free(self);
}

/* What goes out. */

static void start(post_t *self, http_request_t request)
{
    static const exchange_ops_t ops = {on_data, on_end};
    const link_t *link = self->link;
    arena_t *scratch = self->links->actor->scratch;
    str_list_t *headers = &request.headers;
    LIST_EACH (header, &link->server->headers)
        *LIST_PUSH(scratch, headers) = *header;
    *LIST_PUSH(scratch, headers) = "Accept: application/json, " EVENT_STREAM;
    if (link->version)
        *LIST_PUSH(scratch, headers) =
            arena_printf(scratch, "MCP-Protocol-Version: %s", link->version);
    if (link->row.token)
        *LIST_PUSH(scratch, headers) = arena_printf(scratch, "Mcp-Session-Id: %s", link->row.token);
    request.url = link->server->url;
    request.proxy = settings_proxy(&link->secrets->env, request.url);
    request.no_proxy = link->secrets->no_proxy;
    request.ca_file = link->secrets->ca_file;
    self->had_token = link->row.token;
    self->exchange = exchange_start(self->links->http, &request, &ops, self);
    if (!self->id)
        peer_after(self->links->actor->peer, &self->alarm, UNANSWERED_MS, post_free, self);
}

static void resume(void *context)
{
    post_t *self = context;
    str_list_t headers = {0};
    arena_t *scratch = self->links->actor->scratch;
    *LIST_PUSH(scratch, &headers) = arena_printf(scratch, "Last-Event-ID: %s", self->cursor);
    self->resuming = true;
    start(self, (http_request_t){.method = "GET", .headers = headers});
}

static str_list_t headers_of(const link_t *link, const letter_t *letter, arena_t *arena)
{
    str_list_t headers = {0};
    *LIST_PUSH(arena, &headers) = "Content-Type: application/json";
    if (!link->row.modern || !letter->method)
        return headers;
    *LIST_PUSH(arena, &headers) = header_mirroring(arena, "Mcp-Method", letter->method);
    if (letter->call.name)
        *LIST_PUSH(arena, &headers) = header_mirroring(arena, "Mcp-Name", letter->call.name);
    LIST_EACH (header, &letter->call.headers)
        *LIST_PUSH(arena, &headers) = *header;
    return headers;
}

static bool send_post(link_t *link, const letter_t *letter)
{
    post_t *self;
    TAILQ_FOREACH (self, &link->links->posts, next)
        if (self->link == link && self->is_barrier)
            return false;
    self = post_new(link, letter->is_request ? letter->number : 0);
    /* A request on another connection could overtake it. */
    self->is_barrier = text_equal(letter->method, METHOD_INITIALIZED);
    if (letter->again) {
        self->cursor = mem_strdup(letter->call.cursor);
        resume(self);
    } else {
        start(self, (http_request_t){.headers = headers_of(link, letter, letter->arena),
                                     .body = {letter->text, strlen(letter->text)},
                                     .once = letter->call.id});
    }
    return true;
}

/* With 0, all of its requests; what else it has sent is then left to arrive. */
static void abandon(link_t *link, int64_t id)
{
    for (post_t *self = TAILQ_FIRST(&link->links->posts), *next; self; self = next) {
        next = TAILQ_NEXT(self, next);
        if (self->link != link || (id && self->id != id))
            continue;
        self->link = NULL;
        if (self->id)
            post_free(self);
    }
}

static void close_session(link_t *link, bool for_good)
{
    if (for_good && link->server && link->row.token && !link->rejected)
        start(post_new(link, 0), (http_request_t){.method = "DELETE"});
    abandon(link, 0);
}

void remote_close_all(links_t *links)
{
    for (post_t *self = TAILQ_FIRST(&links->posts), *next; self; self = next) {
        next = TAILQ_NEXT(self, next);
        post_free(self);
    }
}

const transport_t remote_transport = {
    .send = send_post, .abandon = abandon, .close = close_session};
