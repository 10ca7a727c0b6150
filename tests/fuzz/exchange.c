/* A request to the sandbox's proxy; then, after a line of =, what the server says. */
#include "actors/proxy/exchange.h"

#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"

#define DIVIDER "\n=\n"

typedef int feed_fn(exchange_t *self, bytes_t bytes, err_t *err);

static bool feed(exchange_t *exchange, feed_fn *take, bytes_t input, bool in_pieces)
{
    while (input.size) {
        bytes_t piece = take_piece(&input, in_pieces);
        err_t err;
        if (take(exchange, piece, &err) != 0)
            return false;
    }
    return true;
}

/* What goes to the user's proxy, and then what goes to the client; nothing if either is refused. */
static bytes_t relay(arena_t *arena, bytes_t request, bytes_t response, bool in_pieces)
{
    exchange_t exchange = {.arena = arena};
    buf_t out = {0};
    if (feed(&exchange, exchange_from_client, request, in_pieces) &&
        exchange.up.reading != READING_HEAD && !exchange.is_connect) {
        exchange_begin(&exchange, "");
        if (feed(&exchange, exchange_from_server, response, in_pieces)) {
            buf_add(&out, exchange.up.out.data, exchange.up.out.size);
            buf_add(&out, exchange.down.out.data, exchange.down.out.size);
        }
    }
    exchange_free(&exchange);
    return buf_finish_bytes(&out, arena);
}

static void run(arena_t *arena, bytes_t input)
{
    const char *divider = memmem(input.data, input.size, DIVIDER, strlen(DIVIDER));
    bytes_t request = {input.data, divider ? (size_t)(divider - input.data) + 1 : input.size};
    bytes_t response = {input.data + request.size, input.size - request.size};
    if (divider)
        take_line(&response);
    bytes_t whole = relay(arena, request, response, false);
    PROMISE(bytes_equal(whole, relay(arena, request, response, true)), "%s", whole.data);

    /* The next hop reads all of it as one request, and the same one. */
    bytes_t sent = relay(arena, request, (bytes_t){0}, false);
    if (sent.size >= HEAD_SIZE_MAX)
        return;
    bytes_t again = relay(arena, sent, (bytes_t){0}, false);
    PROMISE(bytes_equal(sent, again), "sent:\n%s\nagain:\n%s", sent.data, again.data);
}

static void add_seeds(arena_t *arena, inputs_t *seeds)
{
    static const char *const samples[] = {
        "GET http://u:p@A.example.:80?q#f HTTP/1.1\r\nHost: b\r\nProxy-Connection: x\r\n\r\n"
        "GET http://b/ HTTP/1.1\r\n\r\n=\nHTTP/1.1 200 OK\r\nKeep-Alive: 5\r\n\r\nbody",
        "POST http://[::1]:8/ HTTP/1.1\nTransfer-Encoding: chunked\n\n03;x\nabc\n0\nT: 1\n\n"
        "=\nHTTP/1.1 100\r\n\r\nHTTP/1.1 204 None\r\n\r\n",
        "PUT http://0x7f.1/a HTTP/1.0\r\nContent-Length: 3\r\n\r\nabcdef",
        "GET http://a/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nearly\n"
        "=\nHTTP/1.1 101 Go\r\nConnection: Upgrade\r\n\r\nframes",
        "CONNECT a:443 HTTP/1.1\r\n\r\nhello",
    };
    for (size_t i = 0; i < ARRAY_COUNT(samples); i++)
        *LIST_PUSH(arena, seeds) = (bytes_t){samples[i], strlen(samples[i])};
}

const target_t target_exchange = {"exchange", run, add_seeds};
