/* The rules that `always` has stored. */
#include "actors/registry/db/catalog.h"
#include "actors/registry/registry.h"
#include "tests/support/solo.h"

TestSuite(granted, .fini = solo_stop, .timeout = 60);

Test(granted, a_rule_for_any_script_is_dropped_with_a_notice_before_a_turn)
{
    registry_t *registry = solo_start(&registry_behaviour)->state;
    str_t stored[] = {"bash(python3)", "bash(make test)"};
    catalog_put_granted(registry, "/",
                        &(str_list_t){.items = stored, .count = ARRAY_COUNT(stored)});

    solo_hear("editor", (msg_t){MSG_PROMPT, .prompt = {"key", .setup.cwd = "/", .text = "go"}});
    solo_pass(0);
    const char *id = solo_sent(MSG_ACCEPTED).accepted.session;
    solo_hear("executor-1", (msg_t){MSG_CLAIM, .claim = {id, 1, .instance = "1"}});
    solo_pass(0);

    str_list_t kept = catalog_granted(registry, "/");
    ASSERT_TEXT(str_list_join(&kept, " ", test_arena()), "bash(make test)");
    str_t type = "notice";
    solo_hear("editor", (msg_t){MSG_FOLLOW, .follow = {id, .types = LIST_ONE(&type)}});
    solo_pass(0);
    event_list_t notices = solo_sent(MSG_PAGE).page.events;
    cr_assert_eq(notices.count, 1);
    ASSERT_HAS(notices.items[0].notice.text, "Dropped the rule bash(python3)");
}
