/* What the proxy makes of requests and responses. */
#include "actors/proxy/exchange.h"
#include "tests/support/support.h"

TestSuite(exchange, .timeout = 60);

static bytes_t bytes(const char *text)
{
    return (bytes_t){text, strlen(text)};
}

/* What the server gets of a request that comes in pieces of a seeded size, or else the error. */
static const char *passed_on(const char *request, uint64_t seed)
{
    exchange_t exchange = {.arena = test_arena()};
    err_t err = {0};
    for (size_t size; *request && !*err.text; request += size) {
        size = 1 + test_random(&seed, strlen(request));
        exchange_from_client(&exchange, (bytes_t){request, size}, &err);
    }
    if (!*err.text)
        exchange_begin(&exchange, NULL);
    const char *text = arena_strdup(test_arena(), *err.text ? err.text : exchange.up.out.data);
    exchange_free(&exchange);
    return text;
}

Test(exchange, a_request_names_the_host_that_was_judged_and_nothing_of_the_proxy)
{
    ASSERT_TEXT(passed_on("\r\nGET http://me:pw@A.Example.:80?q#part HTTP/1.1\r\nhost: other\r\n"
                          "Proxy-Authorization: x\r\nConnection: keep-alive\r\nA:  b \r\n\r\n",
                          1),
                "GET /?q HTTP/1.1\r\nHost: a.example\r\nA: b\r\nConnection: close\r\n\r\n");
}

Test(exchange, any_body_passes_whole_in_any_pieces_and_no_request_follows_it)
{
    arena_t *arena = test_arena();
    for (uint64_t round = 1; round <= 300; round++) {
        uint64_t seed = round;
        buf_t body = {0};
        buf_t chunks = {0};
        for (uint64_t count = test_random(&seed, 4); count--;) {
            size_t from = body.size;
            for (uint64_t size = 1 + test_random(&seed, 40); size--;)
                buf_putc(&body, "\r\n0a;G"[test_random(&seed, 6)]);
            buf_printf(&chunks, "%zx\r\n%s\r\n", body.size - from, body.data + from);
        }
        bool is_chunked = round % 2;
        const char *field = is_chunked ? "Transfer-Encoding: chunked"
                                       : arena_printf(arena, "Content-Length: %zu", body.size);
        const char *sent =
            is_chunked ? ARENA_CONCAT(arena, buf_text(&chunks), "0\r\n\r\n") : buf_text(&body);
        ASSERT_TEXT(passed_on(ARENA_CONCAT(arena, "PUT http://a:8/ HTTP/1.1\r\n", field, "\r\n\r\n",
                                           sent, "GET http://b/ HTTP/1.1\r\n\r\n"),
                              seed),
                    ARENA_CONCAT(arena, "PUT / HTTP/1.1\r\nHost: a:8\r\n", field,
                                 "\r\nConnection: close\r\n\r\n", sent));
        buf_free(&body);
        buf_free(&chunks);
    }
}

#define POST "POST http://a/ HTTP/1.1\r\n"

Test(exchange, a_request_that_could_be_read_in_two_ways_is_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"GET / HTTP/1.1\r\n\r\n", "a whole http:// URL"},
        {"GET https://a/ HTTP/1.1\r\n\r\n", "use CONNECT"},
        {"GET\r\n\r\n", "METHOD TARGET"},
        {" \r\n\r\n", "METHOD TARGET"},
        {"GET http://a/ b HTTP/1.1\r\n\r\n", "METHOD TARGET"},
        {"CONNECT a HTTP/1.1\r\n\r\n", "is no host"},
        {"GET http://a:99999/ HTTP/1.1\r\n\r\n", "is no host"},
        {POST "A: b\rHost: c\r\n\r\n", "control character"},
        {POST "A: b\r\n folded: c\r\n\r\n", "NAME: VALUE"},
        {POST "Content-Length : 1\r\n\r\n", "NAME: VALUE"},
        {POST "Content-Length: -1\r\n\r\n", "not a number"},
        {POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "more than one"},
        {POST "Transfer-Encoding: gzip\r\n\r\n", "only chunked"},
        {POST "Transfer-Encoding: chunked\r\n\r\n0x1\r\n", "no size"},
        {POST "Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n", "longer than its size"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_HAS(passed_on(cases[i][0], i + 1), cases[i][1]);
    ASSERT_HAS(passed_on(FORMAT(POST "A: %*d", HEAD_SIZE_MAX, 1), 1), "64 KiB");
}

Test(exchange, bytes_after_an_upgrade_pass_only_if_the_server_accepts_it)
{
    for (int accepts = 0; accepts <= 1; accepts++) {
        exchange_t exchange = {.arena = test_arena()};
        err_t err;
        const char *request =
            "GET http://a/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: ws\r\n\r\nearly";
        cr_assert_eq(exchange_from_client(&exchange, bytes(request), &err), 0);
        exchange_begin(&exchange, NULL);
        ASSERT_TEXT(exchange.up.out.data,
                    "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: ws\r\n\r\n");
        const char *response = accepts ? "HTTP/1.1 101 Go\r\nUpgrade: ws\r\n\r\nframe"
                                       : "HTTP/1.1 100\r\n\r\nHTTP/1.1 200 OK\r\n"
                                         "Connection: keep-alive\r\n\r\nbody";
        cr_assert_eq(exchange_from_server(&exchange, bytes(response), &err), 0);
        ASSERT_TEXT(exchange.down.out.data, accepts ? response
                                                    : "HTTP/1.1 100 \r\n\r\nHTTP/1.1 200 OK\r\n"
                                                      "Connection: close\r\n\r\nbody");
        cr_assert_eq(test_count(exchange.up.out.data, "early"), (size_t)accepts);
        exchange_free(&exchange);
    }
}
