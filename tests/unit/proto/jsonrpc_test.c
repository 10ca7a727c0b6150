#include "proto/net/jsonrpc.h"
#include "proto/wire/limits.h"
#include "tests/support/support.h"

#include <inttypes.h>

TestSuite(jsonrpc, .timeout = 120);

#define V2 "{\"jsonrpc\":\"2.0\","

static const char *summary(const jsonrpc_t *message)
{
    static const char *const kinds[] = {"request", "notification", "response", "malformed"};
    const char *what = message->method ? message->method : json_text(test_arena(), message->result);
    if (message->error)
        what = FORMAT("%" PRId64, message->code);
    return FORMAT("%s %s %s|", kinds[message->kind], message->id, what);
}

/* The messages' summaries, from reads of up to `read_max` bytes. */
static const char *read_all(bytes_t stream, uint64_t seed, size_t read_max)
{
    jsonrpc_reader_t reader = {0};
    buf_t all = {0};
    for (size_t at = 0, size; at < stream.size; at += size) {
        size = 1 + test_random(&seed, stream.size - at < read_max ? stream.size - at : read_max);
        jsonrpc_t message;
        bytes_t input = {stream.data + at, size};
        while (jsonrpc_next(&reader, &input, &message, test_arena()))
            buf_puts(&all, summary(&message));
        cr_assert_leq(reader.line.size, CONTENT_SIZE_MAX + 1);
    }
    jsonrpc_reader_free(&reader);
    return buf_finish(&all, test_arena());
}

static const char *repeated(char byte, size_t count)
{
    return memset(arena_alloc(test_arena(), count + 1), byte, count);
}

static bytes_t bytes_of(const char *text)
{
    return (bytes_t){text, strlen(text)};
}

Test(jsonrpc, each_kind_of_message_and_each_fault_is_told_apart)
{
    static const char *const cases[][2] = {
        {V2 "\"id\":0,\"method\":\"a\",\"params\":{}}", "request 0 a|"},
        {V2 "\"id\":\"7\\u2028\",\"method\":\"a\",\"params\":null}", "request \"7\\u2028\" a|"},
        {V2 "\"id\":null,\"method\":\"a\",\"params\":[]}", "request null a|"},
        {V2 "\"method\":\"a\"}", "notification null a|"},
        {V2 "\"id\":1,\"result\":null}", "response 1 null|"},
        {V2 "\"id\":1,\"result\":[2],\"error\":null}", "response 1 [2]|"},
        {V2 "\"id\":1,\"error\":{\"code\":-5,\"message\":\"no\"}}", "response 1 -5|"},
        {V2 "\"id\":1,\"error\":\"no\"}", "response 1 -32603|"},
        {"{\"id\":1,\"result\":2}", "response 1 -32600|"},
        {V2 "\"id\":", "malformed null -32700|"},
        {V2 "\"id\":1,\"method\":\"a\",\"params\":{x}}", "malformed null -32700|"},
        {"starting...", "malformed null -32700|"},
        {"7", "malformed null -32600|"},
        {"null", "malformed null -32600|"},
        {"[" V2 "\"id\":1,\"method\":\"a\"}]", "malformed null -32600|"},
        {"{\"id\":1,\"method\":\"a\"}", "malformed 1 -32600|"},
        {V2 "\"id\":{},\"method\":\"a\"}", "malformed null -32600|"},
        {V2 "\"id\":1}", "malformed 1 -32600|"},
        {V2 "\"id\":1,\"method\":7}", "malformed 1 -32600|"},
        {V2 "\"id\":1,\"method\":\"a\\u0000b\"}", "malformed 1 -32600|"},
        {V2 "\"id\":1,\"method\":\"a\",\"params\":7}", "malformed 1 -32600|"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        jsonrpc_t message = jsonrpc_parse(cases[i][0], strlen(cases[i][0]), test_arena());
        ASSERT_TEXT(summary(&message), cases[i][1]);
    }
}

Test(jsonrpc, messages_are_the_same_wherever_the_stream_is_split)
{
    const char *stream = "\n \r\n" V2 "\"method\":\"größe\"}\r\n\r\nnoise\n" V2
                         "\"id\":1,\"result\":2}\n" V2 "\"method\":\"unfinished\"}";
    for (uint64_t seed = 1; seed <= 300; seed++)
        ASSERT_TEXT(read_all(bytes_of(stream), seed, 1 + seed % 50),
                    "notification null größe|malformed null -32700|response 1 2|");
}

Test(jsonrpc, a_line_past_the_limit_is_refused_under_its_id_and_the_next_is_read)
{
    const char *stream =
        FORMAT(V2 "\"result\":{\"id\":1,\"a\":[\"\\\"}%s\\\\\"]},\"id\":9}\n" V2 "%s\n",
               repeated('x', CONTENT_SIZE_MAX), "\"method\":\"next\"}");
    ASSERT_TEXT(read_all(bytes_of(stream), 1, MIB), "response 9 -32600|notification null next|");
    ASSERT_HAS(jsonrpc_parse(stream, strlen(stream), test_arena()).error, "32 MiB");
}

Test(jsonrpc, a_line_with_no_end_is_refused_once_and_as_soon_as_its_id_is_known)
{
    const char *much = repeated('x', CONTENT_SIZE_MAX);
    const char *named = FORMAT(V2 "\"id\":4,\"result\":[\"%s%s", much, much);
    ASSERT_TEXT(read_all(bytes_of(named), 1, MIB), "response 4 -32600|");

    jsonrpc_reader_t reader = {0};
    size_t count = 0;
    for (jsonrpc_t message; !jsonrpc_is_endless(&reader);) {
        cr_assert_eq(count, 0);
        count += jsonrpc_next(&reader, &(bytes_t){much, CONTENT_SIZE_MAX}, &message, test_arena());
    }
    cr_assert_eq(count, 1);
    jsonrpc_reader_free(&reader);
}

Test(jsonrpc, a_line_of_just_the_limit_is_read)
{
    const char *start = V2 "\"method\":\"a\"}";
    const char *stream = FORMAT("%s%s\r\n", start, repeated(' ', CONTENT_SIZE_MAX - strlen(start)));
    ASSERT_TEXT(read_all(bytes_of(stream), 1, MIB), "notification null a|");
}

static jsonrpc_t nested(size_t depth)
{
    const char *line = FORMAT(V2 "\"params\":%s%s,\"id\":3,\"method\":\"a\"}", repeated('[', depth),
                              repeated(']', depth));
    return jsonrpc_parse(line, strlen(line), test_arena());
}

Test(jsonrpc, a_request_that_is_too_deep_is_refused_under_its_id)
{
    cr_assert_eq(nested(200).kind, JSONRPC_REQUEST);
    jsonrpc_t message = nested(100000);
    ASSERT_TEXT(summary(&message), "malformed 3 -32700|");
    ASSERT_HAS(message.error, "256 levels");
}

Test(jsonrpc, what_is_written_is_read_back_one_line_each_f37)
{
    buf_t out = {0};
    jsonrpc_put_request(&out, 4, "a", "{'text':%s}", "one\ntwo\u2028");
    jsonrpc_put_notification(&out, "b", "{}");
    jsonrpc_put_result(&out, "\"x\"", "[%i]", (int64_t)5);
    jsonrpc_put_error(&out, "null", JSONRPC_PARSE_ERROR, "no\r");
    const char *stream = buf_finish(&out, test_arena());
    ASSERT_LACKS(stream, "\u2028");
    ASSERT_TEXT(read_all(bytes_of(stream), 1, 9),
                "request 4 a|notification null b|response \"x\" [5]|response null -32700|");
}

Test(jsonrpc, a_damaged_line_gives_one_message_and_never_harms_the_next)
{
    static const char noise[] = "{}[]\",:\\0 \r\xff";
    for (uint64_t seed = 1, random = seed; seed <= 3000; seed++) {
        char stream[] = V2 "\"id\":1,\"method\":\"a\",\"params\":{\"b\":[\"c\"]}}\n" V2
                           "\"method\":\"next\"}\n";
        size_t first_size = strcspn(stream, "\n");
        for (uint64_t left = 1 + seed % 4; left > 0; left--)
            stream[test_random(&random, first_size)] = noise[test_random(&random, sizeof noise)];
        const char *all = read_all((bytes_t){stream, sizeof stream - 1}, seed, 40);
        cr_assert_eq(test_count(all, "|"), 2, "seed %" PRIu64 ": %s", seed, all);
        ASSERT_HAS(all, "|notification null next|");
    }
}
