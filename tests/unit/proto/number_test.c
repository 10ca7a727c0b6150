#include "proto/base/number.h"
#include "tests/support/support.h"

TestSuite(number, .timeout = 30);

Test(number, a_duration_is_seconds_or_has_a_unit)
{
    static const struct {
        const char *text;
        int64_t ms;
    } cases[] = {{"0", 0},        {"90", 90000},   {"0.3", 300},  {".5s", 500},
                 {"1.5m", 90000}, {"2h", 7200000}, {"1.1", 1100}, {"0.0001", 1}};
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        int64_t ms = -1;
        cr_assert(number_parse_duration(cases[i].text, &ms), "%s", cases[i].text);
        cr_assert_eq(ms, cases[i].ms, "%s", cases[i].text);
    }
}

Test(number, what_is_no_duration_is_refused)
{
    const char *texts[] = {"",    "soon", "s",   ".",  "-1",    "+1",  " 1",   "1 s",
                           "1ms", "1d",   "1e3", "0x", "1.2.3", "nan", "1m30", "99999999999999h"};
    int64_t ms;
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
        cr_assert_not(number_parse_duration(texts[i], &ms), "%s", texts[i]);
}

Test(number, a_whole_number_is_digits_alone_and_within_its_bounds)
{
    int64_t value = 0;
    cr_assert(number_parse("064", 1, 64, &value) && value == 64);
    const char *texts[] = {"", "0", "-1", "+1", "1.0", "1x", " 1", "9223372036854775808"};
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
        cr_assert_not(number_parse(texts[i], 1, INT64_MAX, &value), "%s", texts[i]);
    cr_assert_not(number_parse("65", 1, 64, &value));
}
