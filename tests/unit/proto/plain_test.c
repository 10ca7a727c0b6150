#include "proto/os/plain.h"
#include "tests/support/support.h"

#include <sys/param.h>

TestSuite(plain, .timeout = 60);

static const char *plain(const char *printed)
{
    return plain_text(test_arena(), (bytes_t){printed, strlen(printed)}).data;
}

Test(plain, escapes_go_and_all_else_stays)
{
    ASSERT_TEXT(plain("\33[1;31merror\33[0m: größe\t1\f\1\n\n"), "error: größe\t1\f\1\n\n");
    ASSERT_TEXT(plain("\33]8;;http://a\33\\link\33]8;;\a \33(B\33[?25l\33=\0337ok\a"), "link ok");
    ASSERT_TEXT(plain("one\n\33[H\33[2J\33[3Jtwo"), "one\ntwo");
    ASSERT_TEXT(plain("start\33[60G[ OK ]"), "start [ OK ]");
}

Test(plain, a_sequence_with_no_end_takes_no_more_than_its_line)
{
    ASSERT_TEXT(plain("a\33]0;title\nb\33[12\nc\33é\33"), "a\nb\ncé");
}

Test(plain, the_last_version_of_a_line_stays)
{
    ASSERT_TEXT(plain("fetching 10%\rfetching 100%\rdone\nnext"), "done\nnext");
    ASSERT_TEXT(plain("one\r\ntwo\r\r\nthree\r"), "one\ntwo\nthree");
    ASSERT_TEXT(plain("wait ◐\b◓\bok\n_\bx 10%\33[3D99%"), "wait ok\nx 99%");
    ASSERT_TEXT(plain("gone\r\33[K\ngone\33[2K\33[Gnew\nkept\33[K\n\b\bx"), "\nnew\nkept\nx");
}

Test(plain, a_display_of_several_lines_keeps_its_last_state)
{
    ASSERT_TEXT(plain("a 1\nb 1\n\33[2A\33[2Ka 2\r\33[2B\33[1Ab 2\nend"), "a 2\nb 2\nend");
    ASSERT_TEXT(plain("top\na\nb\n\33[2F\33[Jc\n"), "top\nc\n");
    ASSERT_TEXT(plain("a\33[99999999999999999999999A\33[99Bb"), "ab");
}

static const char *pick(uint64_t *seed, const char *const *choices, size_t count)
{
    return choices[test_random(seed, count)];
}

/* Lines, some longer than a row, are hidden among colours and earlier versions. */
Test(plain, any_text_comes_out_of_any_noise_wherever_that_is_split_in_bounded_memory)
{
    const char *words[] = {"a", "größe", " ", "日本", "[0m", "\t", "]"};
    const char *noise[] = {"", "\33[38;5;1m", "\33]0;é\a", "\33(B", "\33[K", "\33P1\33\\"};
    const char *earlier[] = {"", "50%\r", "◐\b", "old\33[2K", "old\n\33[A\33[J", "ab\33[2D"};
    for (uint64_t round = 1, seed = round; round <= 60; seed = ++round) {
        buf_t wanted = {0};
        buf_t printed = {0};
        for (size_t lines = test_random(&seed, 200); lines; lines--) {
            buf_puts(&printed, pick(&seed, earlier, ARRAY_COUNT(earlier)));
            for (size_t n = test_random(&seed, 100) ? 1 + test_random(&seed, 9) : 9000; n; n--) {
                const char *word = pick(&seed, words, ARRAY_COUNT(words));
                buf_puts(&wanted, word);
                buf_puts(&printed, word);
                buf_puts(&printed, pick(&seed, noise, ARRAY_COUNT(noise)));
            }
            buf_putc(&wanted, '\n');
            buf_puts(&printed, test_random(&seed, 2) ? "\n" : "\r\n");
        }
        plain_t reader = {0};
        size_t row_size_max = 0;
        for (size_t at = 0, size; at < printed.size; at += size) {
            size = 1 + test_random(&seed, MIN(printed.size - at, round * round));
            plain_add(&reader, (bytes_t){printed.data + at, size});
            row_size_max = MAX(row_size_max, reader.rows[reader.row % PLAIN_ROW_COUNT].size);
        }
        plain_end(&reader);
        cr_assert_leq(row_size_max, PLAIN_ROW_SIZE);
        cr_assert(strcmp(buf_text(&reader.text), buf_text(&wanted)) == 0, "seed %d", (int)round);
        buf_free(&reader.text);
        buf_free(&wanted);
        buf_free(&printed);
    }
}
