#include "proto/session/rule.h"
#include "proto/session/tools.h"
#include "tests/support/support.h"

TestSuite(tools, .timeout = 30);

Test(tools, an_unattended_turn_is_not_offered_ask)
{
    const char *all = tool_catalog(false, false);
    json_object *tools = NULL;
    err_t err;
    cr_assert_eq(json_parse(test_arena(), all, strlen(all), &tools, &err), 0, "%s", err.text);
    cr_assert_eq(json_count(tools), tool_names(test_arena()).count);
    ASSERT_HAS(all, "\"name\":\"ask\"");
    ASSERT_LACKS(tool_catalog(true, false), "\"name\":\"ask\"");
}

/* `always` grants an edit of any tool as edit(PATH), and users deny them all so. */
Test(tools, a_rule_on_edit_covers_every_tool_that_edits)
{
    str_list_t names = tool_names(test_arena());
    LIST_EACH (name, &names)
        cr_assert_eq(rule_covers("edit", *name), tool_named(*name)->act == ACT_EDIT, "%s", *name);
}
