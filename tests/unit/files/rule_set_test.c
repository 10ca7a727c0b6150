#include "actors/capability/lib/job/rule_set.h"
#include "tests/support/support.h"

TestSuite(rule_set, .timeout = 60);

Test(rule_set, equal_rules_are_shared_and_a_change_leaves_those_in_use)
{
    char rule[] = "bash(rm *)";
    work_t work = {.session.deny = LIST_ONE(&(str_t){rule})};
    rule_set_t *latest = NULL;
    arena_t *short_lived = arena_new();

    rules_t first = rule_set_ref(&latest, &work, test_arena());
    cr_assert_eq(rule_set_ref(&latest, &work, short_lived).deny.items, first.deny.items);
    arena_destroy(&short_lived);
    rule[strlen("bash(r")] = 'g';
    rules_t second = rule_set_ref(&latest, &work, test_arena());
    rule_set_release(&latest);

    ASSERT_TEXT(*first.deny.items, "bash(rm *)");
    ASSERT_TEXT(*second.deny.items, "bash(rg *)");
}
