#include "proto/base/text.h"
#include "tests/support/support.h"

TestSuite(text, .timeout = 30);

Test(text, repair_replaces_nul_and_bad_bytes_and_nothing_else)
{
    static const char raw[] = "größe\0b\377\xed\xa0\x80 日本";
    cr_assert_str_eq(text_repaired(test_arena(), raw, sizeof raw - 1),
                     "größe\uFFFDb\uFFFD\uFFFD\uFFFD\uFFFD 日本");
}

Test(text, repaired_random_bytes_are_valid_and_stay_as_they_are)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char raw[24];
        for (size_t i = 0; i < sizeof raw; i++)
            raw[i] = (char)test_random(&seed, 256);
        const char *once = text_repaired(test_arena(), raw, sizeof raw);
        cr_assert(text_is_valid(once, strlen(once)), "round %d", round);
        cr_assert_str_eq(text_repaired(test_arena(), once, strlen(once)), once);
    }
}

Test(text, escape_leaves_a_terminal_nothing_to_obey)
{
    cr_assert_str_eq(text_escaped(test_arena(), "a\033[2J\tb\r\n\rc\xc2\x9b\377é"),
                     "a\\x1b[2J\tb\n\\x0dc\\u009b\\xffé");
}

Test(text, a_line_is_folded_and_cut_between_characters)
{
    cr_assert_str_eq(text_line(test_arena(), "  one\n\ttwo  ", 20), "one two");
    cr_assert_str_eq(text_line(test_arena(), "日本語のテキスト", 10), "日本…");
}

Test(text, a_placeholder_is_no_secret)
{
    static const char *const placeholders[] = {
        "ollama",           "sk-no-key-required",  "not-needed-here", "YOUR_API_KEY_HERE",
        "sk-xxxxxxxxxxxxx", "sk-1111111111111111", "Dummy api key",   "<your-api-key>"};
    static const char *const secrets[] = {"sk-ant-4be07d1c95a2", "sk-no-4be07d1c95a2",
                                          "correct-horse-battery", "qWhZ-no-bTrxLmPa",
                                          "not-qwhzbtrxlmpaqwhzbtrx"};
    for (size_t i = 0; i < ARRAY_COUNT(placeholders); i++)
        ASSERT_TEXT(text_redact(test_arena(), placeholders[i], placeholders[i]), placeholders[i]);
    for (size_t i = 0; i < ARRAY_COUNT(secrets); i++)
        ASSERT_TEXT(text_redact(test_arena(), secrets[i], secrets[i]), REDACTED);
}
