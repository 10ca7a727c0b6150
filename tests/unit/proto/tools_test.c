#include "proto/session/rule.h"
#include "proto/session/tools.h"
#include "tests/support/support.h"

TestSuite(tools, .timeout = 30);

static const char *complaint(const char *name, const char *input)
{
    err_t err = {0};
    tool_check(test_arena(), name, json_parse_object(test_arena(), input), &err);
    return arena_strdup(test_arena(), err.text);
}

Test(tools, a_model_is_told_what_is_wrong_with_its_call)
{
    ASSERT_HAS(complaint("shell", "{}"), "The tools are: bash, read");
    ASSERT_HAS(complaint("bash", "{\"cmd\":\"ls\"}"), "`command` of bash is missing");
    ASSERT_HAS(complaint("bash", "{\"command\":\"ls\\u0000; rm a\"}"), "no NUL");
    ASSERT_HAS(complaint("read", "{\"path\":\"a\",\"limit\":\"3\"}"),
               "`limit` of read must be a whole number");
    ASSERT_HAS(complaint("plan", "{\"entries\":[{\"content\":\"a\",\"status\":\"soon\"}]}"),
               "in_progress");
}

Test(tools, null_for_an_option_and_a_key_too_many_are_no_mistakes)
{
    cr_assert_str_empty(complaint("bash", "{\"command\":\"ls\",\"timeout\":null,\"why\":1}"));
    cr_assert_str_empty(complaint("write", "{\"path\":\"a\",\"content\":\"\"}"));
}

Test(tools, an_unattended_turn_is_not_offered_ask)
{
    const char *all = tool_catalog(false);
    json_object *tools = NULL;
    err_t err;
    cr_assert_eq(json_parse(test_arena(), all, strlen(all), &tools, &err), 0, "%s", err.text);
    cr_assert_eq(json_count(tools), tool_names(test_arena()).count);
    ASSERT_HAS(all, "\"name\":\"ask\"");
    ASSERT_LACKS(tool_catalog(true), "\"name\":\"ask\"");
}

/* `always` grants an edit of any tool as edit(PATH), and users deny them all so. */
Test(tools, a_rule_on_edit_covers_every_tool_that_edits)
{
    str_list_t names = tool_names(test_arena());
    LIST_EACH (name, &names)
        cr_assert_eq(rule_covers("edit", *name), tool_named(*name)->act == ACT_EDIT, "%s", *name);
}
