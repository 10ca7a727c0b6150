/* libcurl's multi interface on our poller and alarms. libcurl's callbacks only record what
 * happened. Owners are called after libcurl has returned, so that they may start and destroy
 * exchanges freely. */
#include "proto/net/http.h"

#include "proto/net/libcurl.h"
#include "proto/os/log.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

enum {
    CONNECT_TIMEOUT_S = 30,
    IDLE_CONNECTION_COUNT_MAX = 256,
    UPLOAD_SIZE_MAX = 256 * KIB,
};

struct http {
    poller_t *poller;
    alarms_t *alarms;
    CURLM *multi; /* NULL until the first exchange */
    alarm_t timer;
    poller_t *sockets; /* curl's, which `poller` watches as one, except between slices */
    int64_t round_ms;
    double due_ms; /* when the next slice of sockets is served */
    alarm_t next_slice;
    size_t count;
    TAILQ_HEAD(, exchange) pending; /* exchanges with data or an end to report */
};

struct exchange {
    http_t *http;
    CURL *easy;
    struct curl_slist *headers;
    struct curl_slist *resolved;
    const exchange_ops_t *ops;
    void *context;

    const rope_t *long_body;
    size_t sent_size; /* of `long_body` */

    buf_t data;
    size_t received;
    size_t received_max; /* 0 for no limit */
    bool ended;
    CURLcode result;
    char error[CURL_ERROR_SIZE];

    bool is_pending;
    TAILQ_ENTRY(exchange) link;
};

static void set_pending(exchange_t *self, bool is_pending)
{
    if (is_pending && !self->is_pending)
        TAILQ_INSERT_TAIL(&self->http->pending, self, link);
    if (!is_pending && self->is_pending)
        TAILQ_REMOVE(&self->http->pending, self, link);
    self->is_pending = is_pending;
}

static bool is_lasting(CURLcode result)
{
    return result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_URL_MALFORMAT ||
           result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
}

static void notify_owner(exchange_t *self)
{
    set_pending(self, false);
    bytes_t data = {self->data.data, self->data.size};
    bool hangs_up = data.size && !self->ops->on_data(self->context, data);
    buf_free(&self->data);
    if (!hangs_up && !self->ended)
        return;

    curl.multi_remove_handle(self->http->multi, self->easy);
    if (hangs_up || self->result == CURLE_OK)
        self->ops->on_end(self->context, NULL, false);
    else
        self->ops->on_end(self->context,
                          *self->error ? self->error : curl.easy_strerror(self->result),
                          is_lasting(self->result));
}

static void act(http_t *self, curl_socket_t fd, int events)
{
    int count = 0;
    curl.multi_socket_action(self->multi, fd, events, &count);
    for (const CURLMsg *done; (done = curl.multi_info_read(self->multi, &count));) {
        void *owner = NULL;
        curl.easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &owner);
        exchange_t *exchange = owner;
        exchange->ended = true;
        exchange->result = done->data.result;
        set_pending(exchange, true);
    }
    while (!TAILQ_EMPTY(&self->pending))
        notify_owner(TAILQ_FIRST(&self->pending));
}

static void on_ready(void *context, int fd, uint32_t events)
{
    act(context, fd,
        (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
            (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
            (events & EPOLLERR ? CURL_CSELECT_ERR : 0));
}

static void watch_sockets(void *context);

static void on_sockets_ready(void *context, int fd, uint32_t events)
{
    (void)events;
    http_t *self = context;
    if (!self->round_ms) {
        poller_run(self->sockets);
        return;
    }
    /* Catch up by pausing less, and not by serving a larger slice: the data of a slice is passed on
     * only when the whole slice is done. */
    double now_ms = (double)self->alarms->now_ms, round_ms = (double)self->round_ms;
    self->due_ms = MAX(self->due_ms, now_ms - round_ms / 2) +
                   round_ms * HTTP_SLICE_COUNT / (double)MAX(self->count, 2 * HTTP_SLICE_COUNT);
    poller_watch(self->poller, fd, 0, on_sockets_ready, self);
    alarm_set(&self->next_slice, self->alarms, (int64_t)(self->due_ms - now_ms), watch_sockets,
              self);
    poller_run_some(self->sockets, HTTP_SLICE_COUNT);
}

static void watch_sockets(void *context)
{
    http_t *self = context;
    poller_watch(self->poller, poller_fd(self->sockets), EPOLLIN, on_sockets_ready, self);
}

static void on_timer(void *context)
{
    act(context, CURL_SOCKET_TIMEOUT, 0);
}

/* It never fails, since curl would then end every exchange. The exchange of a socket that cannot be
 * watched runs into its time limit instead. */
static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *context, void *unused)
{
    (void)easy, (void)unused;
    http_t *self = context;
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0);
    if (events)
        poller_watch(self->sockets, fd, events, on_ready, self);
    else
        poller_forget(self->sockets, fd);
    return 0;
}

static int set_timer(CURLM *multi, long delay_ms, void *context)
{
    (void)multi;
    http_t *self = context;
    if (delay_ms < 0)
        alarm_cancel(&self->timer);
    else
        alarm_set(&self->timer, self->alarms, delay_ms, on_timer, self);
    return 0;
}

static size_t keep_data(char *data, size_t size, size_t count, void *context)
{
    exchange_t *self = context;
    if (self->received_max && self->received > self->received_max)
        return CURL_WRITEFUNC_ERROR;
    self->received += size * count;
    buf_add(&self->data, data, size * count);
    set_pending(self, true);
    return size * count;
}

static size_t give_body(char *to, size_t size, size_t count, void *context)
{
    exchange_t *self = context;
    size_t given = rope_read(self->long_body, self->sent_size, to, size * count);
    self->sent_size += given;
    return given;
}

/* curl sends the body again if a reused connection proves dead. Its offsets are from the start. */
static int seek_body(void *context, curl_off_t offset, int origin)
{
    (void)origin;
    ((exchange_t *)context)->sent_size = (size_t)offset;
    return CURL_SEEKFUNC_OK;
}

static void start_curl(http_t *self)
{
    err_t err;
    if (!libcurl_open(&err)) {
        log_line("%s", err.text);
        exit(EXIT_FAILURE);
    }
    CURLcode result = curl.global_init(CURL_GLOBAL_DEFAULT);
    assert(result == CURLE_OK);
    self->sockets = poller_new();
    watch_sockets(self);
    self->multi = mem_check(curl.multi_init());
    curl.multi_setopt(self->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl.multi_setopt(self->multi, CURLMOPT_SOCKETDATA, self);
    curl.multi_setopt(self->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl.multi_setopt(self->multi, CURLMOPT_TIMERDATA, self);
    curl.multi_setopt(self->multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTION_COUNT_MAX);
}

http_t *http_new(poller_t *poller, alarms_t *alarms)
{
    http_t *self = mem_alloc(sizeof *self);
    self->poller = poller;
    self->alarms = alarms;
    TAILQ_INIT(&self->pending);
    return self;
}

void http_destroy(http_t **self_p)
{
    http_t *self = *self_p;
    if (!self)
        return;
    if (self->multi) {
        curl.multi_cleanup(self->multi);
        curl.global_cleanup();
        poller_forget(self->poller, poller_fd(self->sockets));
        poller_destroy(&self->sockets);
    }
    alarm_cancel(&self->next_slice);
    alarm_cancel(&self->timer);
    free(self);
    *self_p = NULL;
}

void http_set_round(http_t *self, int64_t round_ms)
{
    self->round_ms = round_ms;
}

size_t http_count(const http_t *self)
{
    return self->count;
}

/* Redirects stay off, as they are by default: one would carry a key to another host. */
static void set_route(exchange_t *self, const http_request_t *request)
{
    CURL *easy = self->easy;
    curl.easy_setopt(easy, CURLOPT_URL, request->url);
    if (request->resolved)
        self->resolved = mem_check(curl.slist_append(NULL, request->resolved));
    curl.easy_setopt(easy, CURLOPT_RESOLVE, self->resolved);
    curl.easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    /* For NULL, curl would look in the environment. */
    curl.easy_setopt(easy, CURLOPT_PROXY, request->proxy ? request->proxy : "");
    curl.easy_setopt(easy, CURLOPT_NOPROXY, request->no_proxy ? request->no_proxy : "");
    if (request->ca_file) {
        curl.easy_setopt(easy, CURLOPT_CAINFO, request->ca_file);
        curl.easy_setopt(easy, CURLOPT_PROXY_CAINFO, request->ca_file);
    }
    /* curl repeats a request whose connection had been used before, and ends with no reply. */
    curl.easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)request->once);
    curl.easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)request->once);
    curl.easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl.easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* Without this, disconnecting would block the loop until a slow DNS lookup has ended. */
    curl.easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
}

static void set_head(exchange_t *self, const http_request_t *request)
{
    /* Without this, a large body waits a second for a "100 Continue" that few servers send. */
    self->headers = mem_check(curl.slist_append(NULL, "Expect:"));
    LIST_EACH (header, &request->headers)
        mem_check(curl.slist_append(self->headers, *header));
    curl.easy_setopt(self->easy, CURLOPT_HTTPHEADER, self->headers);
    curl.easy_setopt(self->easy, CURLOPT_USERAGENT, "troupe/" TROUPE_VERSION);
    self->received_max = request->inflated_size_max;
    curl.easy_setopt(self->easy, CURLOPT_ACCEPT_ENCODING, self->received_max ? "" : NULL);
    curl.easy_setopt(self->easy, CURLOPT_CUSTOMREQUEST, request->method);
}

static void set_body(exchange_t *self, const http_request_t *request)
{
    CURL *easy = self->easy;
    self->long_body = request->long_body;
    size_t size = self->long_body ? rope_size(self->long_body) : request->body.size;
    if (request->method && !size)
        return;
    /* curl sends one buffer each time that it is served, which may be once a round. */
    curl.easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)MIN(size, UPLOAD_SIZE_MAX));
    curl.easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    if (!self->long_body) {
        curl.easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, size ? request->body.data : "");
        return;
    }
    curl.easy_setopt(easy, CURLOPT_POST, 1L);
    curl.easy_setopt(easy, CURLOPT_READFUNCTION, give_body);
    curl.easy_setopt(easy, CURLOPT_READDATA, self);
    curl.easy_setopt(easy, CURLOPT_SEEKFUNCTION, seek_body);
    curl.easy_setopt(easy, CURLOPT_SEEKDATA, self);
}

exchange_t *exchange_start(http_t *http, const http_request_t *request, const exchange_ops_t *ops,
                           void *context)
{
    if (!http->multi)
        start_curl(http);
    exchange_t *self = mem_alloc(sizeof *self);
    *self = (exchange_t){
        .http = http, .easy = mem_check(curl.easy_init()), .ops = ops, .context = context};
    set_route(self, request);
    set_head(self, request);
    set_body(self, request);
    curl.easy_setopt(self->easy, CURLOPT_PRIVATE, self);
    curl.easy_setopt(self->easy, CURLOPT_ERRORBUFFER, self->error);
    curl.easy_setopt(self->easy, CURLOPT_WRITEFUNCTION, keep_data);
    curl.easy_setopt(self->easy, CURLOPT_WRITEDATA, self);
    CURLMcode result = curl.multi_add_handle(http->multi, self->easy);
    assert(result == CURLM_OK);
    http->count++;
    return self;
}

void exchange_destroy(exchange_t **self_p)
{
    exchange_t *self = *self_p;
    if (!self)
        return;
    /* An unfinished exchange may have stalled on a dead connection, which HTTP/2 would reuse. */
    curl.easy_setopt(self->easy, CURLOPT_FORBID_REUSE, (long)!self->ended);
    curl.multi_remove_handle(self->http->multi, self->easy);
    self->http->count--;
    curl.easy_cleanup(self->easy);
    curl.slist_free_all(self->headers);
    curl.slist_free_all(self->resolved);
    set_pending(self, false);
    buf_free(&self->data);
    free(self);
    *self_p = NULL;
}

int exchange_status(const exchange_t *self)
{
    long status = 0;
    curl.easy_getinfo(self->easy, CURLINFO_RESPONSE_CODE, &status);
    return status >= 200 ? (int)status : 0;
}

const char *exchange_header(const exchange_t *self, const char *name)
{
    struct curl_header *header = NULL;
    CURLHcode result = curl.easy_header(self->easy, name, 0, CURLH_HEADER, -1, &header);
    return result == CURLHE_OK ? header->value : NULL;
}

const char *exchange_header_list(const exchange_t *self, const char *name, arena_t *arena)
{
    buf_t values = {0};
    struct curl_header *header = NULL;
    for (size_t i = 0; !curl.easy_header(self->easy, name, i, CURLH_HEADER, -1, &header); i++)
        buf_printf(&values, "%s%s", i ? ", " : "", header->value);
    return buf_finish(&values, arena);
}
