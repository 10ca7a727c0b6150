#include "actors/capability/lib/job/rulebook.h"
#include "tests/support/support.h"

Test(rulebook, equal_rules_are_shared_and_a_change_leaves_those_that_were_lent)
{
    char rule[] = "bash(rm *)";
    work_t work = {.session.deny = LIST_ONE(&(str_t){rule})};
    rulebook_t *latest = NULL;
    arena_t *short_lived = arena_new();

    rules_t first = rulebook_lend(&latest, &work, test_arena());
    cr_assert_eq(rulebook_lend(&latest, &work, short_lived).deny.items, first.deny.items);
    arena_destroy(&short_lived);
    rule[strlen("bash(r")] = 'g';
    rules_t second = rulebook_lend(&latest, &work, test_arena());
    rulebook_release(&latest);

    ASSERT_TEXT(*first.deny.items, "bash(rm *)");
    ASSERT_TEXT(*second.deny.items, "bash(rg *)");
}
