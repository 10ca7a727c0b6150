#include "proto/base/search/words.h"
#include "proto/base/text.h"
#include "tests/support/support.h"

TestSuite(words, .timeout = 60);

static words_t *words_of(str_t typed)
{
    return words_new(test_arena(), &(str_list_t)LIST_ONE(&typed));
}

static bool finds(const char *typed, const char *text)
{
    return words_match(words_of(typed), (bytes_t){text, strlen(text)});
}

Test(words, case_accents_and_form_do_not_count)
{
    static const char *const same[][2] = {
        {"Parser", "PARSER"},     {"привет", "ПРИВЕТ"},   {"οδός", "ΟΔΟΣ"}, {"Straße", "STRASSE"},
        {"istanbul", "İSTANBUL"}, {"café", "CAFE\u0301"}, {"file", "ﬁle"},  {"api", "ＡＰＩ"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(same); i++)
        cr_assert(finds(same[i][0], same[i][1]) && finds(same[i][1], same[i][0]), "%s", same[i][0]);
    cr_assert(finds("東京", "私は東京にいる") && !finds("京都", "私は東京にいる"));
}

Test(words, all_must_be_there_in_any_order_and_none_is_a_pattern)
{
    cr_assert(finds(" test\tflak ", "A flaky\ntest"));
    cr_assert(!finds("flaky parser", "A flaky test") && !finds("a", ""));
    cr_assert(!finds("a.c", "abc") && finds("a.c", "src/a.c:1"));
    cr_assert(words_match(words_of("after"), (bytes_t){"\xff\0after", 7}));
    cr_assert(!words_of(" \n") && !words_of("\u0301"));
}

Test(words, an_excerpt_shows_the_words_however_folding_moves_them)
{
    buf_t text = {0};
    for (int i = 0; i < 200; i++)
        buf_puts(&text, i == 50 ? "needle " : i == 150 ? "the red\nNEEDLE " : "ÄÖÜ ﬃ ");
    const char *all = buf_finish(&text, test_arena());
    const char *excerpt = words_excerpt(words_of("red needle"), test_arena(), all, 80);
    ASSERT_HAS(excerpt, "the red NEEDLE");
    cr_assert(text_starts(excerpt, "…") && text_ends(excerpt, "…") && strlen(excerpt) <= 80);
    ASSERT_HAS(words_excerpt(words_of("needle red"), test_arena(), all, 80), " needle ");
    ASSERT_TEXT(words_excerpt(words_of("b"), test_arena(), "a\n b", 80), "a b");
}
