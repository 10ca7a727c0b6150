/* A server at a URL, over streamable HTTP: each message is a POST, and the answer to a request is
 * its body, or an event of the stream that it opens. */
#include "actors/capability/mcp/endpoint.h"
#include "actors/capability/mcp/headers.h"
#include "actors/capability/mcp/oauth/oauth.h"
#include "actors/capability/mcp/standing_stream.h"
#include "actors/capability/mcp/transport.h"
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/net/sse.h"

enum {
    ONE_WAY_TIMEOUT_MS = 10000, /* for notifications and responses */
    RETRY_MS = 250,
    RETRY_MAX_MS = 60000,
    RETRY_COUNT_MAX = 3,
    ERROR_SIZE_MAX = 64 * KIB,
};

/* One message, and all the exchanges that it takes to get its answer. */
typedef struct post {
    pool_t *pool;
    connection_t *conn; /* NULL once the response no longer matters */
    int64_t id;         /* of a request, or 0 */
    int64_t form_call;  /* the call whose form it answers, or 0 */
    bool is_barrier;
    bool had_token;
    bool answered;
    const char *fault; /* why troupe disconnected */

    arena_t *arena;
    http_request_t request; /* the latest, without the headers that all have */
    bearer_t bearer;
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

static void transmit(void *context);

static post_t *post_new(connection_t *conn, int64_t id)
{
    post_t *self = mem_alloc(sizeof *self);
    *self = (post_t){.pool = conn->pool, .conn = conn, .id = id, .retry_ms = RETRY_MS};
    self->arena = arena_new();
    self->bearer = (bearer_t){conn->pool->auth, .send = transmit, .context = self};
    TAILQ_INSERT_TAIL(&conn->pool->posts, self, next);
    return self;
}

static void disconnect(post_t *self)
{
    exchange_destroy(&self->exchange);
    sse_free(&self->sse);
    buf_free(&self->body);
}

static void post_free(void *object)
{
    post_t *self = object;
    TAILQ_REMOVE(&self->pool->posts, self, next);
    alarm_cancel(&self->alarm);
    disconnect(self);
    bearer_release(&self->bearer);
    arena_destroy(&self->arena);
    free(self->cursor);
    free(self);
}

/* Responses. */

static bool has_succeeded(const post_t *self)
{
    return exchange_status(self->exchange) / 100 == 2;
}

static void deliver(post_t *self, const jsonrpc_t *message)
{
    connection_t *conn = self->conn;
    const char *token = self->exchange ? exchange_header(self->exchange, "Mcp-Session-Id") : NULL;
    if (!conn->version && endpoint_is_token(token))
        conn->row.token = arena_strdup(conn->arena, token);
    self->answered |= message->kind == JSONRPC_RESPONSE && message->number == self->id;
    connection_receive(conn, message);
}

static void deliver_error(post_t *self, const char *error)
{
    deliver(self, &(jsonrpc_t){JSONRPC_RESPONSE, .number = self->id, .error = error});
}

static void note_position(post_t *self)
{
    connection_t *conn = self->conn;
    const char *id = buf_text(&self->sse.id);
    int64_t retry_ms = 0;
    if (number_parse(buf_text(&self->sse.retry), 0, RETRY_MAX_MS, &retry_ms))
        self->retry_ms = retry_ms;
    if (conn->row.modern || !endpoint_is_token(id) || text_equal(id, self->cursor))
        return;
    if (!self->cursor && !self->answered && self->id == conn->call)
        conn->pool->ops->on_resumable(conn, id);
    mem_assign(&self->cursor, id);
    self->retry_count = 0;
}

static const char *too_long(const post_t *self)
{
    return arena_printf(self->pool->actor->scratch, "the answer is over the limit of %d MiB",
                        CONTENT_SIZE_MAX / MIB);
}

static void take_events(post_t *self, bytes_t data)
{
    arena_t *arena = arena_new();
    sse_result_t result = SSE_MORE;
    while (!self->answered && (result = sse_next(&self->sse, &data)) == SSE_EVENT) {
        if (self->sse.data.size) {
            jsonrpc_t message =
                oauth_parse(self->pool->auth, arena, self->conn->server, &self->sse.data);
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
    if (endpoint_is_stream(self->exchange)) {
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
        return " (check its `headers`, and what the account may do)";
    if (status == 404 || status == 405 || status / 100 == 3)
        return " (check its `url`; troupe speaks streamable HTTP, and follows no redirect)";
    return "";
}

/* Handles a response that is not a stream. A body that is no JSON-RPC answer becomes an error. */
static void take_body(post_t *self)
{
    arena_t *scratch = self->pool->actor->scratch;
    bytes_t body = oauth_redact(self->pool->auth, scratch, self->conn->server,
                                (bytes_t){buf_text(&self->body), self->body.size});
    jsonrpc_t message = jsonrpc_parse(body.data, body.size, scratch);
    bool is_response = message.kind == JSONRPC_RESPONSE;
    int status = exchange_status(self->exchange);
    if (!is_response || (!has_succeeded(self) && message.number != self->id)) {
        const char *said = is_response && message.error ? message.error : body.data;
        message.error = arena_printf(scratch, "HTTP %d%s%s%s", status, hint_for(status),
                                     text_is_blank(said) ? "" : ": ", said);
        message.kind = JSONRPC_RESPONSE;
        message.result = NULL;
        /* Whatever the body says, these do not tell what has become of the request. */
        if (self->resuming || status / 100 == 5)
            message.code = 0;
    }
    /* The specification says 404 for a session that has expired, and some servers say 400. */
    if (self->had_token && !self->resuming && message.error &&
        (status == 404 || (status == 400 && message.number != self->id))) {
        self->conn->rejected = self->id;
        connection_fail(self->conn, "has ended the session: %s",
                        connection_quote(self->conn, scratch, message.error));
        return;
    }
    message.number = self->id;
    deliver(self, &message);
}

/* A call or a prompt that the login does not cover leaves the connection of use to other calls. */
static void refuse(post_t *self, const char *refusal)
{
    connection_t *conn = self->conn;
    conn->needs_login = true;
    if (self->id != conn->asked && !self->resuming)
        deliver_error(self, refusal);
    else
        connection_fail(conn, "%s", refusal);
    conn->needs_login = conn->failure;
}

static void resume(void *context);

static void on_end(void *context, const char *failure, bool lasting)
{
    (void)lasting;
    post_t *self = context;
    bool is_cut = failure || endpoint_is_stream(self->exchange);
    connection_t *conn = self->conn;
    bearer_verdict_t verdict = {0};
    if (conn && !conn->failure)
        verdict = bearer_judge(&self->bearer, conn->server, conn->secrets, self->exchange);
    if (verdict.repeats) {
        /* The server has refused the request unread, so even a call may be sent again. */
        alarm_cancel(&self->alarm);
        disconnect(self);
        return;
    }
    if (verdict.refusal && self->form_call && self->form_call == conn->call) {
        /* The server would wait for the form's answer until the call timed out. */
        conn->needs_login = true;
        connection_fail(conn, "%s", verdict.refusal);
    } else if (!conn || !self->id || self->answered) {
        /* Nobody waits for an answer. */
    } else if (verdict.refusal) {
        refuse(self, verdict.refusal);
    } else if (self->fault) {
        deliver_error(self, self->fault);
    } else if (is_cut && self->cursor && self->retry_count++ < RETRY_COUNT_MAX) {
        disconnect(self);
        peer_after(self->pool->actor->peer, &self->alarm, self->retry_ms, resume, self);
        return;
    } else if (is_cut) {
        deliver_error(self, failure ? failure : "the connection ended before the answer");
    } else {
        take_body(self);
    }
    post_free(self);
}

/* Requests. */

static void transmit(void *context)
{
    static const exchange_ops_t ops = {on_data, on_end};
    post_t *self = context;
    const connection_t *conn = self->conn;
    if (!conn) {
        post_free(self);
        return;
    }
    arena_t *scratch = self->pool->actor->scratch;
    http_request_t request = self->request;
    request.headers = (str_list_t){0};
    LIST_PUSH_ALL(scratch, &request.headers, &self->request.headers);
    bearer_put_header(&self->bearer, conn->server, scratch, &request.headers);
    endpoint_address(conn, &request);
    self->had_token = conn->row.token;
    self->exchange = exchange_start(self->pool->http, &request, &ops, self);
    if (!self->id)
        peer_after(self->pool->actor->peer, &self->alarm, ONE_WAY_TIMEOUT_MS, post_free, self);
}

static void start(post_t *self, http_request_t request)
{
    request.headers = *(str_list_t *)record_copy(self->arena, &kind_str_list, &request.headers);
    if (request.body.size)
        request.body.data = arena_copy(self->arena, request.body.data, request.body.size);
    self->request = request;
    if (bearer_is_ready(&self->bearer, self->conn->server, self->conn->secrets))
        transmit(self);
}

static void resume(void *context)
{
    post_t *self = context;
    str_list_t headers = {0};
    arena_t *scratch = self->pool->actor->scratch;
    *LIST_PUSH(scratch, &headers) = arena_printf(scratch, "Last-Event-ID: %s", self->cursor);
    self->resuming = true;
    bearer_release(&self->bearer); /* a long call may outlast more than one token */
    start(self, (http_request_t){.method = "GET", .headers = headers});
}

static str_list_t headers_of(const connection_t *conn, const outgoing_t *message, arena_t *arena)
{
    str_list_t headers = {0};
    *LIST_PUSH(arena, &headers) = "Content-Type: application/json";
    if (!conn->row.modern || !message->method)
        return headers;
    *LIST_PUSH(arena, &headers) = header_encode(arena, "Mcp-Method", message->method);
    if (message->call.name)
        *LIST_PUSH(arena, &headers) = header_encode(arena, "Mcp-Name", message->call.name);
    LIST_PUSH_ALL(arena, &headers, &message->call.headers);
    return headers;
}

static bool send_post(connection_t *conn, const outgoing_t *message)
{
    post_t *self;
    TAILQ_FOREACH (self, &conn->pool->posts, next)
        if (self->conn == conn && self->is_barrier)
            return false;
    if (!standing_stream_prepare(conn, message))
        return false;
    self = post_new(conn, message->is_request ? message->number : 0);
    self->form_call = message->answers_form ? conn->call : 0;
    /* Later requests wait for `initialized`, which they could overtake on another socket. */
    self->is_barrier = text_equal(message->method, METHOD_INITIALIZED);
    if (message->again) {
        self->cursor = mem_strdup(message->call.cursor);
        resume(self);
    } else {
        start(self, (http_request_t){.headers = headers_of(conn, message, message->arena),
                                     .body = {message->text, strlen(message->text)},
                                     .once = message->call.id});
    }
    return true;
}

/* Drops the request with this id, or with 0 all requests. Notifications are left to arrive. */
static void abandon(connection_t *conn, int64_t id)
{
    for (post_t *self = TAILQ_FIRST(&conn->pool->posts), *next; self; self = next) {
        next = TAILQ_NEXT(self, next);
        if (self->conn != conn || (id && self->id != id))
            continue;
        self->conn = NULL;
        if (self->id)
            post_free(self);
    }
}

static void close_session(connection_t *conn, bool for_good)
{
    if (for_good && conn->server && conn->row.token && !conn->rejected) {
        post_t *last = post_new(conn, 0);
        last->request.method = "DELETE";
        transmit(last); /* the connection cannot wait for a renewal */
    }
    abandon(conn, 0);
    standing_stream_close(conn);
}

/* The server may still take a session that was opened under the login. A call in progress is left
 * to end. */
void remote_on_logout(void *pool, const char *login)
{
    const pool_t *self = pool;
    MAP_EACH (connection_t, conn, self->all, self->actor->scratch) {
        if (conn->call || conn->failure || !oauth_uses(self->auth, conn->server, login))
            continue;
        conn->needs_login = true;
        connection_fail(conn, "has been logged out of: " RUN_LOGIN, conn->row.name);
    }
}

void remote_close_all(pool_t *pool)
{
    for (post_t *self = TAILQ_FIRST(&pool->posts), *next; self; self = next) {
        next = TAILQ_NEXT(self, next);
        post_free(self);
    }
}

const transport_t remote_transport = {
    .send = send_post, .abandon = abandon, .close = close_session};
