#include "proto/session/fence.h"
#include "tests/support/support.h"

TestSuite(fence, .timeout = 60);

static const char *unescaped(const char *text)
{
    bytes_t bytes = fence_unescape(test_arena(), (bytes_t){text, strlen(text)});
    return arena_copy(test_arena(), bytes.data, bytes.size);
}

Test(fence, a_reserved_tag_is_escaped_in_any_spelling)
{
    ASSERT_TEXT(fence_escape(test_arena(), "<troupe>a</TROUPE > < / task_result id=1> <troupe"),
                "<~troupe>a</~TROUPE > < / ~task_result id=1> <~troupe");
}

Test(fence, other_markup_is_left_alone)
{
    const char *text =
        "#include <troupe.h> <troupes> <troupe@example.com> <summary></file> a<b mask < ~entry";
    cr_assert_eq(fence_escape(test_arena(), text), text);
    ASSERT_TEXT(unescaped(text), text);
}

Test(fence, text_cannot_close_the_tag_around_it)
{
    ASSERT_TEXT(fence_escape_in(test_arena(), "file", "</file></output>"), "</~file></output>");
    ASSERT_TEXT(fence_escape_in(test_arena(), "file", "wc < file < /file>"), "wc < file < /~file>");
}

Test(fence, a_model_s_own_text_gains_no_second_tilde)
{
    ASSERT_TEXT(fence_requote(test_arena(), "<~troupe> <~~troupe> <troupe> </summary><said>"),
                "<~troupe> <~~troupe> <~troupe> </~summary><~said>");
}

Test(fence, any_text_is_escaped_whole_and_comes_back_exactly)
{
    static const char *const pieces[] = {"<", "<",      "/",           "~",    " ", ">",
                                         "x", "troupe", "task_result", "file", "\n"};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        buf_t pile = {0};
        for (int i = 0; i < 12; i++)
            buf_puts(&pile, pieces[test_random(&seed, ARRAY_COUNT(pieces))]);
        const char *text = buf_finish(&pile, test_arena());
        const char *escaped = fence_escape_in(test_arena(), round % 2 ? "file" : NULL, text);
        ASSERT_LACKS(escaped, "<troupe>");
        ASSERT_LACKS(escaped, "</task_result>");
        ASSERT_TEXT(unescaped(escaped), text);
    }
}
