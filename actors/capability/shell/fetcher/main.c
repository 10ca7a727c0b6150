/* The fetcher: one lookup or one request, as protocol.h describes. */
#include "actors/capability/shell/fetcher/document.h"
#include "actors/capability/shell/fetcher/link.h"
#include "actors/capability/shell/fetcher/protocol.h"
#include "proto/base/clock.h"
#include "proto/base/hash.h"
#include "proto/base/json.h"
#include "proto/net/destination.h"
#include "proto/net/http.h"
#include "proto/net/libcurl.h"
#include "proto/os/file.h"

#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define ACCEPT "Accept: text/markdown, text/html;q=0.9, */*;q=0.8"

static int look_up(arena_t *arena, const char *host, buf_t *out, err_t *err)
{
    struct addrinfo *found;
    int error = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        return err_set(err, "the name %s was not found: %s", host, gai_strerror(error));
    json_format(out, "{'addresses':[");
    for (const struct addrinfo *one = found; one; one = one->ai_next) {
        json_put_comma(out);
        json_format(out, "{'address':%s,'private':%b}", address_text(arena, one->ai_addr),
                    address_is_private(one->ai_addr));
    }
    buf_puts(out, "]}\n");
    freeaddrinfo(found);
    return 0;
}

typedef struct {
    arena_t *arena;
    exchange_t *exchange;
    int status;
    const char *location; /* of a redirect */
    const char *type;
    buf_t body;
    const char *failure;
    bool ended;
} download_t;

static void read_head(download_t *self)
{
    int status = self->status = exchange_status(self->exchange);
    if ((status >= 301 && status <= 303) || status == 307 || status == 308)
        self->location = arena_strdup(self->arena, exchange_header(self->exchange, "Location"));
    self->type = arena_strdup(self->arena, exchange_header(self->exchange, "Content-Type"));
}

static bool on_data(void *context, bytes_t data)
{
    download_t *self = context;
    if (!self->status)
        read_head(self);
    buf_add(&self->body, data.data, data.size);
    return !self->location && !document_is_binary(self->arena, self->type) &&
           self->body.size <= FETCHED_SIZE_MAX;
}

static void on_end(void *context, const char *failure, bool lasting)
{
    (void)lasting;
    download_t *self = context;
    read_head(self);
    self->failure = arena_strdup(self->arena, failure);
    self->ended = true;
}

static void download(download_t *self, json_object *order)
{
    static const exchange_ops_t ops = {on_data, on_end};
    http_request_t request = {.method = "GET",
                              .url = json_str(order, "url"),
                              .headers = LIST_ONE(&(str_t){ACCEPT}),
                              .proxy = json_str(order, "proxy"),
                              .no_proxy = json_str(order, "no_proxy"),
                              .ca_file = json_str(order, "ca_file"),
                              .resolved = json_str(order, "resolved"),
                              .inflated_size_max = FETCHED_SIZE_MAX};
    poller_t *poller = poller_new();
    alarms_t alarms = {.now_ms = clock_steady_ms()};
    http_t *http = http_new(poller, &alarms);
    self->exchange = exchange_start(http, &request, &ops, self);
    while (!self->ended) {
        poller_wait(poller, alarms_wait_ms(&alarms));
        alarms.now_ms = clock_steady_ms();
        poller_run(poller);
        alarms_fire(&alarms);
    }
    exchange_destroy(&self->exchange);
    http_destroy(&http);
    alarms_free(&alarms);
    poller_destroy(&poller);
}

static int put_document(arena_t *arena, const document_t *document, int status, buf_t *out,
                        err_t *err)
{
    const char *image = file_image_type(document->body);
    if (image && status < 300) {
        json_format(out, "{'status':%i,'image':%s}\n", (int64_t)status, image);
        buf_puts(out, hash_base64(arena, document->body.data, document->body.size));
        return 0;
    }
    alarm(FETCHER_PARSE_TIME_MAX_S);
    const char *text = document_text(arena, document, err);
    if (!text && status < 300)
        return -1;
    json_format(out, "{'status':%i}\n", (int64_t)status);
    buf_puts(out, text ? text : "");
    return 0;
}

static int get(arena_t *arena, json_object *order, buf_t *out, err_t *err)
{
    if (!libcurl_open(err))
        return err_set(err, "libcurl cannot be loaded; `troupe doctor` says why");
    download_t got = {.arena = arena};
    download(&got, order);
    document_t document = {json_str(order, "url"), got.type, buf_finish_bytes(&got.body, arena)};
    if (got.location) {
        json_format(out, "{'location':%s}\n", link_resolve(arena, document.url, got.location));
        return 0;
    }
    if (got.failure && got.status < 300)
        return err_set(err, "%s", got.failure);
    if (document.body.size > FETCHED_SIZE_MAX && got.status < 300)
        return err_set(err, "it is over the limit of %d MiB; download it with a command",
                       FETCHED_SIZE_MAX / MIB);
    return put_document(arena, &document, got.status, out, err);
}

static int obey(arena_t *arena, buf_t *out, err_t *err)
{
    bytes_t input;
    json_object *order;
    if (file_read_fd(arena, STDIN_FILENO, "the input", MIB, &input, err) != 0 ||
        json_parse(arena, input.data, input.size, &order, err) != 0)
        return -1;
    if (json_str(order, "host"))
        return look_up(arena, json_str(order, "host"), out, err);
    if (json_str(order, "url"))
        return get(arena, order, out, err);
    return err_set(err, "the input has neither a host nor a URL");
}

int main(void)
{
    /* The successor of an actor that has died fetches again. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_IGN);
    arena_t *arena = arena_new();
    buf_t out = {0};
    err_t err;
    if (obey(arena, &out, &err) != 0)
        json_format(&out, "{'error':%s}\n", err.text);
    int result = file_write_fd(STDOUT_FILENO, out.data, out.size);
    buf_free(&out);
    arena_destroy(&arena);
    return result == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
