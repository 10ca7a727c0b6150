#include "proto/base/typo.h"
#include "tests/support/support.h"

TestSuite(typo, .timeout = 30);

Test(typo, a_slip_gets_the_nearest_name_and_another_word_gets_none)
{
    str_list_t names = {.items = (str_t[]){"stop", "status", "run", "ls"}, .count = 4};
    ASSERT_HAS(typo_hint(test_arena(), "stauts", &names), "status");
    ASSERT_HAS(typo_hint(test_arena(), "rnu", &names), "run");
    ASSERT_HAS(typo_hint(test_arena(), "STOP", &names), "stop");
    cr_assert_str_empty(typo_hint(test_arena(), "fix", &names));
    cr_assert_str_empty(typo_hint(test_arena(), "", &names));
    cr_assert_str_empty(typo_hint(test_arena(), FORMAT("%999d", 1), &names));
}
