#include "proto/net/sse.h"
#include "proto/wire/limits.h"
#include "tests/support/support.h"

TestSuite(sse, .timeout = 60);

/* The events as "name=data|", from reads of up to `read_max` bytes. */
static const char *parse(const char *stream, uint64_t seed, size_t read_max)
{
    sse_t sse = {0};
    buf_t events = {0};
    for (size_t left = strlen(stream), size; left > 0; left -= size, stream += size) {
        size = 1 + test_random(&seed, left < read_max ? left : read_max);
        for (bytes_t input = {stream, size}; sse_next(&sse, &input) == SSE_EVENT;)
            buf_printf(&events, "%s=%s|", buf_text(&sse.name), buf_text(&sse.data));
    }
    sse_free(&sse);
    return buf_finish(&events, test_arena());
}

Test(sse, events_are_the_same_wherever_the_stream_is_split_f11)
{
    const char *stream = "\uFEFFdata: one\r\ndata:  two\r\n\r\n"
                         ": comment\rid: 1\revent:größe\rdata:a:b\r\r"
                         "event: dropped\n\n"
                         "data\ndata\ndatabase: no\n\uFEFFdata: no\n\n\n\n"
                         "data: unfinished\n";
    for (uint64_t seed = 1; seed <= 500; seed++)
        ASSERT_TEXT(parse(stream, seed, 1 + seed % 50), "=one\n two|größe=a:b|=\n|");
}

Test(sse, an_event_of_one_line_or_many_is_refused_past_the_limit)
{
    char *piece = memset(arena_alloc(test_arena(), MIB), 'a', MIB);
    for (int has_lines = 0; has_lines < 2; has_lines++) {
        sse_t sse = {0};
        int count = 0;
        do
            sse_next(&sse, &(bytes_t){"\ndata:", has_lines ? 6 : 0});
        while (sse_next(&sse, &(bytes_t){piece, MIB - 8}) == SSE_MORE && ++count < 100);
        cr_assert_eq(count, CONTENT_SIZE_MAX / MIB);
        sse_free(&sse);
    }
}
