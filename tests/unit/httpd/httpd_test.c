/* The HTTP server on real sockets, with this process as its loop, its handler and its browsers. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/support/support.h"
#include "tools/web/http/assets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>

#define GET(path) "GET " path " HTTP/1.1\r\nHost: x\r\n"
#define POST(path) "POST " path " HTTP/1.1\r\nHost: x\r\n"

enum { BODY_SIZE_MAX = 2 * KIB };

static struct {
    poller_t *poller;
    alarms_t alarms;
    httpd_t *httpd;
    struct sockaddr_in address;
    asset_list_t assets;
    httpd_request_t *latest; /* that was handled, until it ends */
    int begun, handled, ended, drained;
} rig;

typedef struct {
    int fd;
    const char *heard; /* the last KiB or so */
    size_t heard_size; /* of all */
    bool is_closed;
} browser_t;

static size_t on_headers(void *context, httpd_request_t *request)
{
    (void)context;
    rig.begun++;
    const asset_t *asset = assets_find(&rig.assets, request);
    if (asset)
        httpd_reply_file(request, asset->type, asset->content, asset->version);
    else if (text_equal(request->path, "/refused"))
        httpd_fail(request, STATUS_FORBIDDEN, "not \"you\"");
    return BODY_SIZE_MAX;
}

static void on_drained(httpd_request_t *request)
{
    (void)request;
    rig.drained++;
}

static void on_request(void *context, httpd_request_t *request)
{
    (void)context;
    rig.handled++;
    rig.latest = request;
    request->on_drained = on_drained;
    if (text_equal(request->path, "/stream"))
        httpd_stream(request);
    else if (!text_equal(request->path, "/later"))
        httpd_reply_json(request, "{'body':%s,'q':%s}", request->body.data,
                         httpd_query(request, "q"));
}

static void on_end(void *context, httpd_request_t *request)
{
    (void)context;
    rig.ended++;
    if (rig.latest == request)
        rig.latest = NULL;
}

static void open_rig(void)
{
    static const httpd_ops_t ops = {on_headers, on_request, on_end};
    signal(SIGPIPE, SIG_IGN);
    rig.address = (struct sockaddr_in){AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct sockaddr *address = (struct sockaddr *)&rig.address;
    cr_assert(bind(fd, address, sizeof rig.address) == 0 && listen(fd, SOMAXCONN) == 0 &&
              getsockname(fd, address, &(socklen_t){sizeof rig.address}) == 0);
    err_t err;
    rig.poller = poller_new();
    rig.httpd = httpd_open(fd, rig.poller, &rig.alarms, &ops, NULL, &err);
    cr_assert(rig.httpd, "%s", err.text);
}

static void close_rig(void)
{
    httpd_close(&rig.httpd);
    cr_assert_eq(rig.ended, rig.begun);
    cr_assert_eq(rig.alarms.count, 0);
    poller_destroy(&rig.poller);
    alarms_free(&rig.alarms);
}

#define HTTPD_TEST(name)                                                                           \
    static void name##_body(void);                                                                 \
    Test(httpd, name, .timeout = 60)                                                               \
    {                                                                                              \
        open_rig();                                                                                \
        name##_body();                                                                             \
        close_rig();                                                                               \
    }                                                                                              \
    static void name##_body(void)

#define SERVE_UNTIL(condition)                                                                     \
    while (!(condition))                                                                           \
    poller_wait(rig.poller, 5), poller_run(rig.poller)

static void say(browser_t *self, const char *text)
{
    cr_assert_eq(file_write_fd(self->fd, text, strlen(text)), 0);
}

static browser_t *dial(const char *text)
{
    browser_t *self = arena_alloc(test_arena(), sizeof *self);
    *self = (browser_t){.fd = socket(AF_INET, SOCK_STREAM, 0), .heard = ""};
    cr_assert_eq(connect(self->fd, (struct sockaddr *)&rig.address, sizeof rig.address), 0);
    say(self, text);
    return self;
}

static browser_t *hear(browser_t *self)
{
    char block[64 * KIB];
    ssize_t size = recv(self->fd, block, sizeof block, MSG_DONTWAIT);
    self->is_closed = size == 0 || (size < 0 && errno != EAGAIN);
    if (size > 0) {
        size_t kept = strlen(self->heard);
        self->heard_size += (size_t)size;
        self->heard =
            FORMAT("%s%.*s", self->heard + (kept > KIB ? kept - KIB : 0), (int)size, block);
    }
    return self;
}

static const char *await(browser_t *self, const char *part)
{
    SERVE_UNTIL(strstr(hear(self)->heard, part) || self->is_closed);
    ASSERT_HAS(self->heard, part);
    return self->heard;
}

static const char *filler(size_t size)
{
    return memset(arena_alloc(test_arena(), size + 1), 'x', size);
}

HTTPD_TEST(answers_at_once_or_later_on_one_connection_and_guards_each_reply)
{
    browser_t *browser = dial(POST("/?q=a%00%ff") "Content-Length: 4\r\n\r\nbo");
    SERVE_UNTIL(rig.begun);
    say(browser, "dy");
    await(browser, "{\"body\":\"body\",\"q\":\"a" REPAIRED REPAIRED "\"}");

    say(browser, POST("/refused") "Content-Length: 2\r\n\r\n{}" GET("/later") "\r\n");
    await(browser, "{\"error\":\"not \\\"you\\\"\"}");
    SERVE_UNTIL(rig.handled == 2);
    browser->heard = "";
    httpd_reply_json(rig.latest, "'first'");
    httpd_fail(rig.latest, STATUS_CONFLICT, "second");

    const char *reply = await(browser, "\"first\"");
    ASSERT_HAS(reply, "200 OK");
    ASSERT_HAS(reply, "frame-ancestors 'none'");
    ASSERT_HAS(reply, "nosniff");
    ASSERT_HAS(reply, "no-store");
}

HTTPD_TEST(a_visit_that_waits_ends_when_its_browser_goes_or_it_is_aborted)
{
    static const char *const requests[] = {GET("/later") "\r\n", GET("/stream") "\r\n"};
    for (size_t i = 0; i < 2 * ARRAY_COUNT(requests); i++) {
        browser_t *browser = dial(requests[i / 2]);
        SERVE_UNTIL(rig.latest);
        if (i % 2) {
            httpd_abort(rig.latest);
            SERVE_UNTIL(hear(browser)->is_closed);
        }
        close(browser->fd);
        SERVE_UNTIL(!rig.latest);
    }

    /* These are left for httpd_close. */
    dial(requests[0]);
    await(dial(requests[1]), "text/event-stream");
    SERVE_UNTIL(rig.handled == 6);
}

HTTPD_TEST(a_stream_is_kept_alive_and_tells_its_sender_when_to_wait)
{
    browser_t *browser = dial(GET("/stream") "\r\n");
    await(browser, ":\n\n");
    httpd_send(rig.latest, "rows", 7, "[]");
    await(browser, "id: 7\nevent: rows\ndata: []\n\n");
    browser->heard = "";
    rig.alarms.now_ms += 5 * SECOND_MS;
    alarms_fire(&rig.alarms);
    await(browser, ":\n\n");

    size_t sent = 0;
    for (const char *data = filler(64 * KIB); !httpd_is_backed_up(rig.latest); sent += 64 * KIB) {
        httpd_send(rig.latest, "blocks", 0, data);
        poller_run(rig.poller);
    }
    httpd_send(rig.latest, "last", 0, "1");
    rig.drained = 0;

    await(browser, "event: last\n");
    cr_assert_gt(browser->heard_size, sent);
    SERVE_UNTIL(rig.drained);
    cr_assert_not(httpd_is_backed_up(rig.latest));
}

HTTPD_TEST(a_stream_that_is_sent_far_more_than_its_browser_takes_is_cut)
{
    dial(GET("/stream") "\r\n");
    SERVE_UNTIL(rig.latest);
    const char *data = filler(MIB);
    for (int i = 0; rig.latest; i++) {
        cr_assert_lt(i, 100);
        httpd_send(rig.latest, "blocks", 0, data);
        poller_run(rig.poller);
    }
}

HTTPD_TEST(a_body_over_the_limit_never_reaches_the_handler)
{
    const char *most = filler(BODY_SIZE_MAX);
    await(dial(POST("/") "Content-Length: 9000000000\r\n\r\n"), "over its limit of 2 KiB");
    await(dial(FORMAT(POST("/") "Content-Length: %d\r\n\r\n%sx", BODY_SIZE_MAX + 1, most)),
          " 413 ");
    const char *chunk = FORMAT("%x\r\n%s\r\n", BODY_SIZE_MAX, most);
    const char *chunked = POST("/") "Transfer-Encoding: chunked\r\n\r\n";
    await(dial(FORMAT("%s%s%s0\r\n\r\n", chunked, chunk, chunk)), " 413 ");

    browser_t *endless = dial(chunked);
    SERVE_UNTIL(send(endless->fd, chunk, strlen(chunk), MSG_DONTWAIT) < 0 && errno != EAGAIN);

    cr_assert_eq(rig.handled, 0);
    await(dial(FORMAT("%s%s0\r\n\r\n", chunked, chunk)), " 200 ");
}

HTTPD_TEST(connections_that_ask_for_nothing_make_way_and_a_stream_stays)
{
    browser_t *stream = dial(GET("/stream") "\r\n");
    SERVE_UNTIL(rig.latest);
    httpd_request_t *request = rig.latest;
    browser_t *first = dial("GET /");
    for (int i = 0; i < 300; i++) {
        dial(i % 2 ? "" : POST("/") "Content-Length: 9\r\n\r\n");
        poller_run(rig.poller);
    }

    await(dial(GET("/") "\r\n"), " 200 ");
    SERVE_UNTIL(hear(first)->is_closed);
    httpd_send(request, "still", 0, "1");
    await(stream, "event: still");
}

HTTPD_TEST(a_file_is_sent_again_only_when_it_has_changed)
{
    test_write("page/index.html", "<p>hello");
    test_write("page/types.d.ts", "private");
    err_t err;
    cr_assert_eq(assets_read(test_arena(), test_path("page"), &rig.assets, &err), 0);
    cr_assert_eq(rig.assets.count, 2);

    const char *reply = await(dial(GET("/") "\r\n"), "<p>hello");
    ASSERT_HAS(reply, "text/html");
    const char *tag = strstr(reply, "ETag: ") + strlen("ETag: ");
    const char *again =
        FORMAT(GET("/index.html") "Connection: close\r\nIf-None-Match: %.*s\r\n\r\n",
               (int)strcspn(tag, "\r"), tag);
    browser_t *browser = dial(again);
    SERVE_UNTIL(hear(browser)->is_closed);
    ASSERT_HAS(browser->heard, " 304 ");
    ASSERT_LACKS(browser->heard, "hello");

    test_write("page/index.html", "<p>newer");
    cr_assert_eq(assets_read(test_arena(), test_path("page"), &rig.assets, &err), 0);
    await(dial(again), "<p>newer");
}
