#include "actors/capability/mcp/standing_stream.h"

#include "actors/capability/mcp/endpoint.h"
#include "actors/capability/mcp/oauth/oauth.h"
#include "proto/base/number.h"
#include "proto/net/sse.h"

#include <sys/param.h>

enum {
    POLL_MS = 5,
    POLL_COUNT_MAX = 200, /* some servers send the head only with the first event */
    RETRY_MS = 1000,
    RETRY_MIN_MS = 100,
    RETRY_MAX_MS = 60000,
    FAILURE_COUNT_MAX = 3,
};

typedef struct {
    connection_t *conn;
    exchange_t *exchange; /* NULL while it is closed */
    bearer_t bearer;
    sse_t sse;
    char *cursor;      /* the id of the last event */
    bool has_opened;   /* at least once */
    bool is_lacking;   /* the server has said that it has none */
    int64_t tried_for; /* the number of the latest request, each of which brings one try */
    int poll_count;
    int failure_count; /* in a row */
    int64_t retry_ms;
    alarm_t alarm;
} standing_stream_t;

static void end_exchange(standing_stream_t *self)
{
    alarm_cancel(&self->alarm);
    exchange_destroy(&self->exchange);
    sse_free(&self->sse);
}

static void disconnect(standing_stream_t *self)
{
    end_exchange(self);
    bearer_release(&self->bearer);
}

static bool on_data(void *context, bytes_t data)
{
    standing_stream_t *self = context;
    if (!endpoint_is_stream(self->exchange))
        return false;
    arena_t *arena = arena_new();
    sse_result_t result;
    while ((result = sse_next(&self->sse, &data)) == SSE_EVENT) {
        jsonrpc_t message =
            oauth_parse(self->bearer.auth, arena, self->conn->server, &self->sse.data);
        if (message.kind == JSONRPC_REQUEST || message.kind == JSONRPC_NOTIFICATION)
            connection_receive(self->conn, &message);
        if (endpoint_is_token(buf_text(&self->sse.id)))
            mem_assign(&self->cursor, buf_text(&self->sse.id));
        int64_t retry_ms = 0;
        if (number_parse(buf_text(&self->sse.retry), 0, RETRY_MAX_MS, &retry_ms))
            self->retry_ms = retry_ms;
        arena_clear(arena);
    }
    arena_destroy(&arena);
    return result != SSE_TOO_LARGE;
}

static void open_stream(void *context);

/* With no call open the stream stays closed until the next request. */
static void on_end(void *context, const char *failure, bool lasting)
{
    (void)failure, (void)lasting;
    standing_stream_t *self = context;
    const connection_t *conn = self->conn;
    /* A server that refuses every GET must not cost a renewal for each request. */
    if (self->has_opened && !conn->failure &&
        bearer_judge(&self->bearer, conn->server, conn->secrets, self->exchange).repeats) {
        end_exchange(self);
        return;
    }
    int status = exchange_status(self->exchange);
    bool has_worked = endpoint_is_stream(self->exchange);
    self->has_opened |= has_worked;
    self->failure_count = has_worked ? 0 : self->failure_count + 1;
    self->is_lacking = !has_worked && !self->cursor &&
                       (status / 100 == 2 || status == 400 || status == 404 || status == 405);
    if (status && !has_worked)
        mem_assign(&self->cursor, NULL);
    disconnect(self);
    if (conn->call && !self->is_lacking && self->failure_count < FAILURE_COUNT_MAX)
        peer_after(conn->pool->actor->peer, &self->alarm, MAX(self->retry_ms, RETRY_MIN_MS),
                   open_stream, self);
}

static void transmit(void *context)
{
    static const exchange_ops_t ops = {on_data, on_end};
    standing_stream_t *self = context;
    pool_t *pool = self->conn->pool;
    http_request_t request = {.method = "GET"};
    if (self->cursor)
        *LIST_PUSH(pool->actor->scratch, &request.headers) =
            arena_printf(pool->actor->scratch, "Last-Event-ID: %s", self->cursor);
    bearer_put_header(&self->bearer, self->conn->server, pool->actor->scratch, &request.headers);
    endpoint_address(self->conn, &request);
    self->poll_count = 0;
    self->exchange = exchange_start(pool->http, &request, &ops, self);
}

static void open_stream(void *context)
{
    standing_stream_t *self = context;
    disconnect(self);
    if (bearer_is_ready(&self->bearer, self->conn->server, self->conn->secrets))
        transmit(self);
}

/* An exchange has no callback for the arrival of the response's head, so that is polled. This alarm
 * causes a batch, after which the outbox is tried again. */
static void on_poll(void *context)
{
    ((standing_stream_t *)context)->poll_count++;
}

bool standing_stream_prepare(connection_t *conn, const outgoing_t *message)
{
    if (!message->is_request || !conn->version || conn->row.modern)
        return true;
    standing_stream_t *self = conn->transport_state;
    if (!self) {
        self = conn->transport_state = mem_alloc(sizeof *self);
        *self = (standing_stream_t){.conn = conn, .retry_ms = RETRY_MS};
        self->bearer = (bearer_t){conn->pool->auth, .send = transmit, .context = self};
    }
    if (!self->exchange && !self->is_lacking && self->tried_for != message->number)
        open_stream(self);
    self->tried_for = message->number;
    bool waits = message->call.id && self->exchange && !exchange_status(self->exchange) &&
                 self->poll_count < POLL_COUNT_MAX;
    if (waits && !alarm_is_set(&self->alarm))
        peer_after(conn->pool->actor->peer, &self->alarm, POLL_MS, on_poll, self);
    return !waits;
}

void standing_stream_close(connection_t *conn)
{
    standing_stream_t *self = conn->transport_state;
    if (!self)
        return;
    disconnect(self);
    free(self->cursor);
    free(self);
    conn->transport_state = NULL;
}
