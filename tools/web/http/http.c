/* libmicrohttpd runs only from `run`. A request that has nothing to send yet is suspended, and
 * since the library does not watch a suspended connection, the poller watches it for a hang-up. */
#include "tools/web/http/http.h"

#include "proto/base/clock.h"
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <assert.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/eventfd.h>
#include <sys/param.h>

enum {
    CONNECTION_COUNT_MAX = 128,
    CLOSING_COUNT_MAX = 32, /* room beyond that, for connections that are being closed */
    IDLE_TIMEOUT_S = 30,
    KEEP_ALIVE_EVERY_MS = 5 * SECOND_MS,
    DISCARD_SIZE_MAX = 64 * KIB, /* of a refused body, so that its sender gets to read the reply */
    CHUNK_SIZE = 16 * KIB,
    BACKED_UP_SIZE = 256 * KIB,
    BACKLOG_SIZE_MAX = 16 * MIB,
};

static const char *const guard_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
     "connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; "
     "frame-ancestors 'none'"},
    {"X-Frame-Options", "DENY"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
};

typedef struct connection connection_t;

/* A request, with the state that its handler does not see. */
typedef struct {
    httpd_request_t request;
    connection_t *connection;
    buf_t body;
    size_t body_size_max;
    size_t discarded;
    bool is_handled; /* it has come whole and been given to `on_request` */

    status_t status;            /* 0 until it is answered */
    struct MHD_Response *reply; /* until the library has taken it */
    bool is_stream;
    buf_t backlog;
    size_t sent; /* of the backlog */
    alarm_t keeping_alive;
} transfer_t;

_Static_assert(offsetof(transfer_t, request) == 0, "transfer_of casts a request to its transfer");

struct connection {
    httpd_t *httpd;
    struct MHD_Connection *handle;
    int fd;
    transfer_t *transfer; /* NULL between requests */
    bool is_suspended;
    bool is_cut;
    TAILQ_ENTRY(connection) link;
};

struct httpd {
    struct MHD_Daemon *daemon;
    poller_t *poller;
    alarms_t *alarms;
    const httpd_ops_t *ops;
    void *context;
    int epoll;  /* the library's */
    int wakeup; /* an eventfd, which makes the library run in the loop's next step */
    alarm_t timeout;
    TAILQ_HEAD(, connection) connections; /* the one that has been quiet longest is first */
};

static transfer_t *transfer_of(const httpd_request_t *request)
{
    return (transfer_t *)request;
}

static void run(void *context)
{
    httpd_t *self = context;
    eventfd_read(self->wakeup, &(eventfd_t){0});
    MHD_run(self->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD_get_timeout(self->daemon, &wait_ms) != MHD_YES)
        alarm_cancel(&self->timeout);
    else if (wait_ms)
        alarm_set(&self->timeout, self->alarms, (int64_t)wait_ms, run, self);
    else
        eventfd_write(self->wakeup, 1);
}

static void on_ready(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    run(context);
}

static void resume(connection_t *self)
{
    if (!self->is_suspended)
        return;
    self->is_suspended = false;
    poller_forget(self->httpd->poller, self->fd);
    MHD_resume_connection(self->handle);
    eventfd_write(self->httpd->wakeup, 1);
}

static void cut(connection_t *self)
{
    self->is_cut = true;
    shutdown(self->fd, SHUT_RDWR);
    resume(self);
}

static void on_hang_up(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    cut(context);
}

static void suspend(connection_t *self)
{
    if (self->is_suspended)
        return;
    self->is_suspended = true;
    MHD_suspend_connection(self->handle);
    poller_watch(self->httpd->poller, self->fd, EPOLLRDHUP, on_hang_up, self);
}

static const char *look_up(const httpd_request_t *request, enum MHD_ValueKind kind,
                           const char *name)
{
    const char *value;
    size_t size;
    if (MHD_lookup_connection_value_n(transfer_of(request)->connection->handle, kind, name,
                                      strlen(name), &value, &size) != MHD_YES)
        return NULL;
    return value ? text_repaired(request->arena, value, size) : "";
}

const char *httpd_header(const httpd_request_t *self, const char *name)
{
    return look_up(self, MHD_HEADER_KIND, name);
}

const char *httpd_query(const httpd_request_t *self, const char *name)
{
    return look_up(self, MHD_GET_ARGUMENT_KIND, name);
}

/* Takes the reply over. One with a `version` may be kept by the browser. The first answer holds. */
static void answer(transfer_t *self, status_t status, const char *type, const char *version,
                   struct MHD_Response *reply)
{
    mem_check(reply);
    if (self->status) {
        MHD_destroy_response(reply);
        return;
    }
    for (size_t i = 0; i < ARRAY_COUNT(guard_headers); i++)
        MHD_add_response_header(reply, guard_headers[i][0], guard_headers[i][1]);
    MHD_add_response_header(reply, "Content-Type", type);
    MHD_add_response_header(reply, "Cache-Control", version ? "no-cache" : "no-store");
    if (version)
        MHD_add_response_header(reply, "ETag", version);
    if (status == STATUS_UNAUTHORIZED)
        MHD_add_response_header(reply, "WWW-Authenticate", "Bearer");
    if (self->is_stream)
        MHD_add_response_header(reply, "X-Accel-Buffering", "no"); /* for a proxy in between */
    self->status = status;
    self->reply = reply;
    resume(self->connection);
}

static struct MHD_Response *copy_of(bytes_t content)
{
    return MHD_create_response_from_buffer(content.size, (void *)content.data,
                                           MHD_RESPMEM_MUST_COPY);
}

void httpd_reply(httpd_request_t *self, status_t status, const char *type, bytes_t content)
{
    answer(transfer_of(self), status, type, NULL, copy_of(content));
}

void httpd_reply_file(httpd_request_t *self, const char *type, bytes_t content, const char *version)
{
    const char *tag = ARENA_CONCAT(self->arena, "\"", version, "\"");
    bool is_known = text_equal(httpd_header(self, "If-None-Match"), tag);
    answer(transfer_of(self), is_known ? STATUS_NOT_MODIFIED : STATUS_OK, type, tag,
           copy_of(content));
}

static void reply_json(httpd_request_t *self, status_t status, buf_t *json)
{
    httpd_reply(self, status, "application/json", (bytes_t){json->data, json->size});
    buf_free(json);
}

void httpd_reply_json(httpd_request_t *self, const char *template, ...)
{
    buf_t json = {0};
    va_list args;
    va_start(args, template);
    json_vformat(&json, template, args);
    va_end(args);
    reply_json(self, STATUS_OK, &json);
}

void httpd_fail(httpd_request_t *self, status_t status, const char *format, ...)
{
    buf_t json = {0};
    va_list args;
    va_start(args, format);
    json_format(&json, "{'error':%s}", arena_vprintf(self->arena, format, args));
    va_end(args);
    reply_json(self, status, &json);
}

static ssize_t read_backlog(void *context, uint64_t position, char *chunk, size_t room)
{
    (void)position;
    transfer_t *self = context;
    if (self->backlog.size && self->sent == self->backlog.size) {
        buf_free(&self->backlog);
        self->sent = 0;
        if (self->request.on_drained && !self->connection->is_cut)
            self->request.on_drained(&self->request);
    }
    if (self->connection->is_cut)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t size = MIN(room, self->backlog.size - self->sent);
    if (size)
        memcpy(chunk, self->backlog.data + self->sent, size);
    else
        suspend(self->connection);
    self->sent += size;
    return (ssize_t)size;
}

static void keep_alive(void *context)
{
    transfer_t *self = context;
    connection_t *connection = self->connection;
    buf_puts(&self->backlog, ":\n\n");
    resume(connection);
    alarm_set(&self->keeping_alive, connection->httpd->alarms, KEEP_ALIVE_EVERY_MS, keep_alive,
              self);
}

void httpd_stream(httpd_request_t *self)
{
    transfer_t *transfer = transfer_of(self);
    assert(!transfer->status);
    transfer->is_stream = true;
    answer(transfer, STATUS_OK, "text/event-stream", NULL,
           MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_SIZE, read_backlog, transfer,
                                             NULL));
    keep_alive(transfer);
}

void httpd_send(httpd_request_t *self, const char *event, int64_t id, const char *data)
{
    transfer_t *transfer = transfer_of(self);
    assert(transfer->is_stream);
    if (transfer->backlog.size - transfer->sent > BACKLOG_SIZE_MAX)
        cut(transfer->connection);
    if (transfer->connection->is_cut)
        return;
    if (transfer->sent > transfer->backlog.size / 2) {
        buf_consume(&transfer->backlog, transfer->sent);
        transfer->sent = 0;
    }
    if (id)
        buf_printf(&transfer->backlog, "id: %" PRId64 "\n", id);
    buf_printf(&transfer->backlog, "event: %s\ndata: %s\n\n", event, data);
    resume(transfer->connection);
}

bool httpd_is_backed_up(const httpd_request_t *self)
{
    const transfer_t *transfer = transfer_of(self);
    return transfer->connection->is_cut || transfer->backlog.size - transfer->sent > BACKED_UP_SIZE;
}

void httpd_abort(httpd_request_t *self)
{
    cut(transfer_of(self)->connection);
}

static void refuse_body(transfer_t *self)
{
    buf_free(&self->body);
    httpd_fail(&self->request, STATUS_TOO_LARGE,
               "the request is over its limit of %zu KiB; send less, or smaller attachments",
               self->body_size_max / KIB);
}

static enum MHD_Result send_reply(transfer_t *self)
{
    enum MHD_Result result =
        MHD_queue_response(self->connection->handle, self->status, self->reply);
    MHD_destroy_response(self->reply);
    self->reply = NULL;
    return result;
}

static enum MHD_Result on_headers(connection_t *connection, const char *method, const char *path)
{
    httpd_t *httpd = connection->httpd;
    arena_t *arena = arena_new();
    transfer_t *self = connection->transfer = arena_alloc(arena, sizeof *self);
    self->connection = connection;
    self->request = (httpd_request_t){.arena = arena,
                                      .method = text_repaired(arena, method, strlen(method)),
                                      .path = text_repaired(arena, path, strlen(path))};
    self->body_size_max = httpd->ops->on_headers(httpd->context, &self->request);

    const char *length = httpd_header(&self->request, "Content-Length");
    int64_t size = 0;
    if (length && !number_parse(length, 0, INT64_MAX, &size))
        size = INT64_MAX;
    if ((size_t)size > self->body_size_max)
        refuse_body(self);
    /* A reply that goes before the body has come closes the connection. */
    return self->status && size > DISCARD_SIZE_MAX ? send_reply(self) : MHD_YES;
}

static enum MHD_Result on_body(transfer_t *self, const char *data, size_t size)
{
    if (!self->status && size > self->body_size_max - self->body.size)
        refuse_body(self);
    if (self->status)
        self->discarded += size;
    else
        buf_add(&self->body, data, size);
    return self->discarded > DISCARD_SIZE_MAX ? MHD_NO : MHD_YES;
}

/* The library calls this again when a suspended request has been answered. */
static enum MHD_Result on_whole(transfer_t *self)
{
    httpd_t *httpd = self->connection->httpd;
    if (!self->is_handled && !self->status) {
        self->is_handled = true;
        self->request.body = (bytes_t){buf_text(&self->body), self->body.size};
        httpd->ops->on_request(httpd->context, &self->request);
        self->request.body = (bytes_t){0};
        buf_free(&self->body);
    }
    if (self->connection->is_cut)
        return MHD_NO;
    if (self->reply)
        return send_reply(self);
    if (!self->status)
        suspend(self->connection);
    return MHD_YES;
}

static connection_t *connection_of(struct MHD_Connection *handle)
{
    return MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static enum MHD_Result on_progress(void *context, struct MHD_Connection *handle, const char *path,
                                   const char *method, const char *version, const char *data,
                                   size_t *size, void **state)
{
    (void)version;
    httpd_t *self = context;
    connection_t *connection = *state = connection_of(handle);
    if (connection->is_cut)
        return MHD_NO;
    TAILQ_REMOVE(&self->connections, connection, link);
    TAILQ_INSERT_TAIL(&self->connections, connection, link);
    if (!connection->transfer)
        return on_headers(connection, method, path);
    size_t taken = *size;
    *size = 0;
    return taken ? on_body(connection->transfer, data, taken) : on_whole(connection->transfer);
}

static void end_transfer(connection_t *connection)
{
    transfer_t *self = connection->transfer;
    if (!self)
        return;
    if (self->request.on_end)
        self->request.on_end(&self->request);
    connection->httpd->ops->on_end(connection->httpd->context, &self->request);
    alarm_cancel(&self->keeping_alive);
    if (self->reply)
        MHD_destroy_response(self->reply);
    buf_free(&self->body);
    buf_free(&self->backlog);
    arena_t *arena = self->request.arena;
    arena_destroy(&arena);
    connection->transfer = NULL;
}

static void on_completed(void *context, struct MHD_Connection *handle, void **state,
                         enum MHD_RequestTerminationCode how)
{
    (void)context, (void)state, (void)how;
    end_transfer(connection_of(handle));
}

/* At the limit, cuts the quietest connection that no handler has, which may be the new one. So
 * connections that are not let in cannot keep the user out. */
static void drop_quietest(httpd_t *self)
{
    size_t count = 0;
    connection_t *connection, *spare = NULL;
    TAILQ_FOREACH (connection, &self->connections, link) {
        if (connection->is_cut)
            continue;
        count++;
        const transfer_t *transfer = connection->transfer;
        if (!spare && !(transfer && transfer->is_handled))
            spare = connection;
    }
    if (spare && count > CONNECTION_COUNT_MAX)
        cut(spare);
}

static void on_connection(void *context, struct MHD_Connection *handle, void **state,
                          enum MHD_ConnectionNotificationCode what)
{
    httpd_t *self = context;
    connection_t *connection = *state;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        end_transfer(connection);
        TAILQ_REMOVE(&self->connections, connection, link);
        free(connection);
        return;
    }
    connection = *state = mem_alloc(sizeof *connection);
    int fd = MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    /* A phone that leaves the network does not close its connections, so they need a time limit. */
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){IDLE_TIMEOUT_S * SECOND_MS}, sizeof(int));
    *connection = (connection_t){.httpd = self, .handle = handle, .fd = fd};
    TAILQ_INSERT_TAIL(&self->connections, connection, link);
    drop_quietest(self);
}

httpd_t *httpd_open(int socket, poller_t *poller, alarms_t *alarms, const httpd_ops_t *ops,
                    void *context, err_t *err)
{
    httpd_t *self = mem_alloc(sizeof *self);
    *self = (httpd_t){.poller = poller, .alarms = alarms, .ops = ops, .context = context};
    TAILQ_INIT(&self->connections);
    self->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, socket, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, CONNECTION_COUNT_MAX + CLOSING_COUNT_MAX, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, self},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, self},
        {MHD_OPTION_END, 0, NULL},
    };
    if (self->wakeup >= 0)
        self->daemon =
            MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_progress,
                             self, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!self->daemon) {
        err_errno(err, "cannot start the HTTP server");
        file_close(&self->wakeup);
        free(self);
        return NULL;
    }
    self->epoll = MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    poller_watch(poller, self->epoll, EPOLLIN, on_ready, self);
    poller_watch(poller, self->wakeup, EPOLLIN, on_ready, self);
    eventfd_write(self->wakeup, 1); /* the first run adds the socket to the library's epoll */
    return self;
}

void httpd_close(httpd_t **self_p)
{
    httpd_t *self = *self_p;
    if (!self)
        return;
    connection_t *connection;
    TAILQ_FOREACH (connection, &self->connections, link)
        cut(connection);
    poller_forget(self->poller, self->epoll);
    poller_forget(self->poller, self->wakeup);
    MHD_stop_daemon(self->daemon);
    alarm_cancel(&self->timeout);
    file_close(&self->wakeup);
    free(self);
    *self_p = NULL;
}
