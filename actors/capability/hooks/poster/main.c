/* The poster: one POST of a notification, with the headers that ntfy reads. It keeps libcurl out of
 * `hooks`. store/config/notifier.h has its input and its exit statuses. */
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/net/http.h"
#include "proto/net/libcurl.h"
#include "proto/os/file.h"
#include "store/config/notifier.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEADER_SIZE_MAX = 2 * KIB };

typedef struct {
    arena_t *arena;
    const char *failure;
    bool is_lasting;
    bool has_ended;
} post_t;

/* Only the status matters, so the body is not read. */
static bool on_data(void *context, bytes_t data)
{
    (void)context, (void)data;
    return false;
}

static void on_end(void *context, const char *failure, bool lasting)
{
    post_t *self = context;
    self->failure = arena_strdup(self->arena, failure);
    self->is_lasting = lasting;
    self->has_ended = true;
}

static void add_header(arena_t *arena, str_list_t *headers, const char *name, const char *value)
{
    if (value)
        *LIST_PUSH(arena, headers) =
            ARENA_CONCAT(arena, name, ": ", text_line(arena, value, HEADER_SIZE_MAX));
}

/* Gives the response's status, or 0 if there was none. */
static int post(post_t *self, json_object *order)
{
    static const exchange_ops_t ops = {on_data, on_end};
    const char *text = json_str(order, "text");
    http_request_t request = {.url = json_str(order, "url"),
                              .body = {text, strlen(text)},
                              .proxy = json_str(order, "proxy"),
                              .no_proxy = json_str(order, "no_proxy"),
                              .ca_file = json_str(order, "ca_file")};
    add_header(self->arena, &request.headers, "Content-Type", "text/plain; charset=utf-8");
    add_header(self->arena, &request.headers, "Title", json_str(order, "title"));
    add_header(self->arena, &request.headers, "Click", json_str(order, "link"));
    poller_t *poller = poller_new();
    alarms_t alarms = {.now_ms = clock_steady_ms()};
    http_t *http = http_new(poller, &alarms);
    exchange_t *exchange = exchange_start(http, &request, &ops, self);
    while (!self->has_ended) {
        poller_wait(poller, alarms_wait_ms(&alarms));
        alarms.now_ms = clock_steady_ms();
        poller_run(poller);
        alarms_fire(&alarms);
    }
    int status = exchange_status(exchange);
    exchange_destroy(&exchange);
    http_destroy(&http);
    alarms_free(&alarms);
    poller_destroy(&poller);
    return status;
}

static int run(arena_t *arena, err_t *err)
{
    bytes_t input;
    json_object *order;
    if (file_read_fd(arena, STDIN_FILENO, "the input", MIB, &input, err) != 0 ||
        json_parse(arena, input.data, input.size, &order, err) != 0 || !libcurl_open(err))
        return POSTER_REFUSED;
    if (!json_str(order, "url") || !json_str(order, "text")) {
        err_set(err, "the input lacks a url or a text");
        return POSTER_REFUSED;
    }
    post_t self = {.arena = arena};
    int status = post(&self, order);
    if (status >= 200 && status < 300)
        return EXIT_SUCCESS;
    if (status < 300) {
        err_set(err, "%s", self.failure ? self.failure : "the server gave no answer");
        return self.is_lasting ? POSTER_REFUSED : EXIT_FAILURE;
    }
    err_set(err, "the server answered %d", status);
    return status >= 500 || status == 408 || status == 429 ? EXIT_FAILURE : POSTER_REFUSED;
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    arena_t *arena = arena_new();
    err_t err;
    int code = run(arena, &err);
    if (code != EXIT_SUCCESS)
        fprintf(stderr, "%s\n", err.text);
    arena_destroy(&arena);
    return code;
}
