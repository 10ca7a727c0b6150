/* The real libcurl, against the scripted model. */
#include "proto/base/text.h"
#include "proto/net/http.h"
#include "tests/support/model.h"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct fetch {
    exchange_t *exchange;
    bool hangs_up;
    struct fetch *victim; /* destroyed at the first data */
    buf_t data;
    int status;
    const char *tag; /* its header X-Tag */
    const char *failure;
    bool lasting;
} fetch_t;

static poller_t *poller;
static alarms_t alarms;
static http_t *http;

static void set_up(void)
{
    alarms.now_ms = clock_steady_ms();
    http = http_new(poller = poller_new(), &alarms);
}

static void tear_down(void)
{
    http_destroy(&http);
    poller_destroy(&poller);
    alarms_free(&alarms);
}

TestSuite(http, .timeout = 120, .init = set_up, .fini = tear_down);

static bool on_data(void *context, bytes_t data)
{
    fetch_t *self = context;
    buf_add(&self->data, data.data, data.size);
    if (self->victim)
        exchange_destroy(&self->victim->exchange);
    return !self->hangs_up;
}

static void on_end(void *context, const char *failure, bool lasting)
{
    fetch_t *self = context;
    self->status = exchange_status(self->exchange);
    self->tag = arena_strdup(test_arena(), exchange_header(self->exchange, "x-tag"));
    self->failure = arena_strdup(test_arena(), failure);
    self->lasting = lasting;
    arena_adopt(test_arena(), self->data.data, free);
    exchange_destroy(&self->exchange);
}

static fetch_t *start(const char *url, const char *prompt)
{
    static const exchange_ops_t ops = {on_data, on_end};
    const char *body =
        test_json("{'model':'m','stream':true,'messages':[{'role':'user','content':%s}]}", prompt);
    fetch_t *self = arena_alloc(test_arena(), sizeof *self);
    const http_request_t request = {.url = url ? url : model_url("/keyless/v1/chat/completions"),
                                    .body = {body, strlen(body)}};
    self->exchange = exchange_start(http, &request, &ops, self);
    return self;
}

static void step(void)
{
    poll(&(struct pollfd){poller_fd(poller), POLLIN, 0}, 1, (int)alarms_wait_ms(&alarms));
    alarms.now_ms = clock_steady_ms();
    poller_run(poller);
    alarms_fire(&alarms);
}

static fetch_t *finish(fetch_t *self)
{
    while (self->exchange)
        step();
    return self;
}

/* The URL of a port that is ours, and on which nothing listens yet. */
static const char *bind_url(int *fd_p)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = *fd_p = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(bind(fd, (void *)&address, size) == 0 &&
              getsockname(fd, (void *)&address, &size) == 0);
    return FORMAT("http://127.0.0.1:%d", ntohs(address.sin_port));
}

Test(http, exchanges_in_a_row_share_a_connection_and_a_large_body_waits_for_no_go_ahead)
{
    MODEL_SCRIPT("[{'raw':'Hello','status':201,'headers':{'X-Tag':'red'}}]");
    const char *large = memset(arena_alloc(test_arena(), 2 * MIB + 1), 'a', 2 * MIB);
    for (int i = 0; i < 3; i++) {
        const fetch_t *fetch = finish(start(NULL, large));
        cr_assert(fetch->status == 201 && !fetch->failure);
        ASSERT_TEXT(buf_text(&fetch->data), "Hello");
        ASSERT_TEXT(fetch->tag, "red");
    }
    ASSERT_TEXT(pluck(model_requests(), NULL, "connection"), "1 1 1");
    ASSERT_TEXT(pluck(model_requests(), NULL, "headers.expect"), "null null null");
}

typedef struct {
    int listener;
    const char *body;
    int whole_count;
} fickle_t;

/* Reads a request up to its body's last byte, which is the only ~. */
static void read_request(fickle_t *self, int fd)
{
    buf_t request = {0};
    char part[64 * KIB];
    for (ssize_t size;
         !text_ends(buf_text(&request), "~") && (size = read(fd, part, sizeof part)) > 0;)
        buf_add(&request, part, (size_t)size);
    const char *gap = strstr(buf_text(&request), "\r\n\r\n");
    self->whole_count += gap && text_equal(gap + strlen("\r\n\r\n"), self->body);
    buf_free(&request);
}

/* Answers a request, hangs up after the next, and answers one more on a new connection. */
static void *serve_fickly(void *context)
{
    fickle_t *self = context;
    for (int i = 0; i < 2; i++) {
        int fd = accept(self->listener, NULL, NULL);
        read_request(self, fd);
        dprintf(fd, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
        if (i == 0)
            read_request(self, fd);
        close(fd);
    }
    return NULL;
}

Test(http, a_long_body_is_sent_whole_and_again_if_a_reused_connection_dies)
{
    static const exchange_ops_t ops = {on_data, on_end};
    char *text = memset(arena_alloc(test_arena(), MIB + 1), 'a', MIB);
    rope_t body = {0};
    buf_puts(&body.own, "<");
    rope_borrow(&body, (bytes_t){text, MIB});
    buf_puts(&body.own, ">~");
    fickle_t server = {.body = rope_join(&body, test_arena()).data};
    const http_request_t request = {.url = bind_url(&server.listener), .long_body = &body};
    pthread_t thread;
    cr_assert(listen(server.listener, 1) == 0 &&
              !pthread_create(&thread, NULL, serve_fickly, &server));

    for (int i = 0; i < 2; i++) {
        fetch_t fetch = {0};
        fetch.exchange = exchange_start(http, &request, &ops, &fetch);
        cr_assert_eq(finish(&fetch)->status, 200, "%s", fetch.failure);
    }

    pthread_join(thread, NULL);
    cr_assert_eq(server.whole_count, 3);
    rope_free(&body);
}

Test(http, many_run_at_once_and_one_may_end_another)
{
    MODEL_SCRIPT("{'stuck':[{'wait':'never'}],'':[{'raw':'Hello','split':1}]}");
    fetch_t *stuck = start(NULL, "stuck");
    enum { FETCH_COUNT = 100 };
    fetch_t *fetches[FETCH_COUNT];
    for (size_t i = 0; i < FETCH_COUNT; i++)
        fetches[i] = start(NULL, "go");
    for (size_t i = 0; i < FETCH_COUNT; i++)
        ASSERT_TEXT(buf_text(&finish(fetches[i])->data), "Hello");

    fetch_t *last = start(NULL, "go");
    last->victim = stuck;
    finish(last);
    EVENTUALLY(model_abandoned_count() == 1);
}

Test(http, a_round_serves_all_but_only_a_slice_at_a_time)
{
    enum { FETCH_COUNT = 4 * HTTP_SLICE_COUNT };
    MODEL_SCRIPT("[{'chunks':['Hel',{'wait':'go'},'lo']}]");
    fetch_t *fetches[FETCH_COUNT];
    for (size_t i = 0; i < FETCH_COUNT; i++)
        fetches[i] = start(NULL, "go");
    for (size_t i = 0; i < FETCH_COUNT; i++)
        while (!strstr(buf_text(&fetches[i]->data), "Hel"))
            step();
    /* curl also reads an exchange when a timer rings that is left from its connecting. */
    while (alarms_wait_ms(&alarms) >= 0 && alarms_wait_ms(&alarms) < SECOND_MS)
        step();

    http_set_round(http, 200);
    test_write("go", "");
    for (size_t count = FETCH_COUNT; count; count = http_count(http)) {
        step();
        cr_assert_leq(count - http_count(http), HTTP_SLICE_COUNT);
    }
    for (size_t i = 0; i < FETCH_COUNT; i++)
        ASSERT_HAS(buf_text(&fetches[i]->data), "[DONE]");
}

Test(http, to_hang_up_is_no_failure_but_to_be_cut_off_is)
{
    MODEL_SCRIPT("[[{'text':'Half','hang':true},{'text':'Half','cut':true}]]");
    fetch_t *fetch = start(NULL, "go");
    fetch->hangs_up = true;
    cr_assert_null(finish(fetch)->failure);
    EVENTUALLY(model_abandoned_count() == 1);

    fetch = finish(start(NULL, "go"));
    cr_assert(fetch->failure && !fetch->lasting);
    ASSERT_HAS(buf_text(&fetch->data), "Half");
}

Test(http, a_redirect_is_not_followed)
{
    MODEL_SCRIPT("[{'status':307,'headers':{'location':%s}}]", model_url("/elsewhere"));
    cr_assert_eq(finish(start(NULL, "go"))->status, 307);
    cr_assert_eq(model_request_count(), 1);
}

Test(http, a_proxy_in_the_environment_is_ignored)
{
    setenv("http_proxy", bind_url(&(int){0}), 1);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    cr_assert_eq(finish(start(NULL, "go"))->status, 200);
}

Test(http, a_refused_connection_may_pass_but_another_protocol_never_works)
{
    const fetch_t *fetch = finish(start(bind_url(&(int){0}), "go"));
    cr_assert(fetch->failure && !fetch->lasting && !fetch->status);

    test_write("page", "text");
    fetch = finish(start(FORMAT("file://%s", test_path("page")), "go"));
    cr_assert(fetch->failure && fetch->lasting && !fetch->data.size);
}
