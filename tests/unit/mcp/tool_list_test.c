/* Whatever a server lists, what is offered is something that every API takes. */
#include "actors/capability/mcp/tool_list.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "tests/support/pluck.h"

static const server_t docs = {.name = "docs"};
static tool_list_t *tool_list;

static void set_up(void)
{
    tool_list = tool_list_new();
}

static void tear_down(void)
{
    tool_list_destroy(&tool_list);
}

TestSuite(tool_list, .init = set_up, .fini = tear_down, .timeout = 60);

#define ADD_PAGE(...) tool_list_add_page(tool_list, &docs, parse_json(test_json(__VA_ARGS__)))

static json_object *offered(void)
{
    buf_t out = {0};
    buf_putc(&out, '[');
    LIST_EACH (tool, &tool_list->tools) {
        json_put_comma(&out);
        server_tool_put(tool, &out);
    }
    buf_putc(&out, ']');
    return parse_json(buf_finish(&out, test_arena()));
}

static const char *warnings(void)
{
    return str_list_join(&tool_list->warnings, "; ", test_arena());
}

/* Rules that users have saved hold these names. */
Test(tool_list, a_legal_name_is_kept_and_any_other_is_respelt_the_same_in_every_release)
{
    ASSERT_TEXT(name_of_tool(test_arena(), "my-docs", "files_get"), "mcp__my-docs__files_get");
    ASSERT_TEXT(name_of_tool(test_arena(), "docs", "files.get"), "mcp__docs__files_get_f222cf51");
    ASSERT_TEXT(name_of_tool(test_arena(), "My docs", "get"), "mcp__My_docs_5dcbed8c__get");
}

static const char *random_name(uint64_t *seed)
{
    static const char *const parts[] = {
        "a", "b", "_", "__", ".", "-", " ", "é", "0123456789012345"};
    buf_t name = {0};
    for (uint64_t left = 1 + test_random(seed, 7); left > 0; left--)
        buf_puts(&name, parts[test_random(seed, ARRAY_COUNT(parts))]);
    return buf_finish(&name, test_arena());
}

Test(tool_list, names_are_legal_and_distinct_and_tell_their_server)
{
    arena_t *arena = test_arena();
    map_t *seen = map_new();
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        const char *server = random_name(&seed);
        const char *tool = random_name(&seed);
        const char *name = name_of_tool(arena, server, tool);
        cr_assert_eq(tool_named(name)->owner, ROLE_MCP, "%s is not legal", name);
        cr_assert_eq(text_starts(name, name_prefix(arena, tool)), text_equal(server, tool));
        char *pair = arena_printf(arena, "%s|%s", server, tool);
        const char *earlier = map_get(seen, name);
        cr_assert(!earlier || text_equal(earlier, pair), "%s and %s are both %s", earlier, pair,
                  name);
        map_put(seen, name, pair);
    }
    map_destroy(&seen, NULL);
}

Test(tool_list, a_bad_tool_is_left_out_and_named_and_the_rest_are_sorted)
{
    ADD_PAGE("{'tools':[{'name':'z','inputSchema':{}},{'name':'text','inputSchema':'no'},7,"
             "{'name':'none'},{'name':'array','inputSchema':{'type':'array'}},"
             "{'name':'union','inputSchema':{'type':'object','anyOf':[]}},"
             "{'name':'odd','inputSchema':{'type':'object','required':true}},"
             "{'name':'z','inputSchema':{}},{'name':'a','inputSchema':{'type':'object'}}]}");
    ASSERT_TEXT(pluck(offered(), NULL, "name"), "mcp__docs__a mcp__docs__z");
    ASSERT_TEXT(dig_text(offered(), "1.parameters"),
                test_json("{'type':'object','properties':{}}"));
    cr_assert_eq(tool_list->warnings.count, 7, "%s", warnings());
    ASSERT_HAS(warnings(), "\"z\", since it is listed twice");
}

Test(tool_list, a_missing_cursor_or_the_limit_ends_paging)
{
    cr_assert_null(ADD_PAGE("{'tools':[],'nextCursor':null}"));
    int64_t count = 1;
    while (ADD_PAGE("{'tools':[],'nextCursor':'%i'}", count))
        count++;
    cr_assert_eq(count, TOOL_LIST_PAGE_COUNT_MAX);
    ASSERT_HAS(warnings(), "all after page 100");
}

Test(tool_list, a_cursor_that_repeats_ends_paging)
{
    cr_assert_not_null(ADD_PAGE("{'tools':[{'name':'a','inputSchema':{}}],'nextCursor':''}"));
    cr_assert_not_null(ADD_PAGE("{'tools':[{'name':'b','inputSchema':{}}],'nextCursor':'x'}"));
    cr_assert_null(
        ADD_PAGE("{'tools':[{'name':'a','inputSchema':{}},{'name':'c','inputSchema':{}}],"
                 "'nextCursor':''}"));
    ASSERT_TEXT(pluck(offered(), NULL, "name"), "mcp__docs__a mcp__docs__b mcp__docs__c");
    ASSERT_TEXT(warnings(), "all after page 3, whose cursor repeats an earlier one");
}

Test(tool_list, a_tool_whose_x_mcp_header_is_invalid_is_left_out)
{
    static const char *const invalid[] = {
        "'a':{'type':'string','x-mcp-header':''}",
        "'a':{'type':'string','x-mcp-header':'a b'}",
        "'a':{'type':'string','x-mcp-header':'a\\r\\nb'}",
        "'a':{'type':'string','x-mcp-header':'a\\u0000b'}",
        "'a':{'type':'string','x-mcp-header':'é'}",
        "'a':{'type':'string','x-mcp-header':null}",
        "'a':{'type':'number','x-mcp-header':'A'}",
        "'a':{'type':'object','x-mcp-header':'A'}",
        "'a':{'type':'string','x-mcp-header':'A'},'b':{'type':'string','x-mcp-header':'a'}",
        "'a':{'items':{'properties':{'b':{'type':'string','x-mcp-header':'A'}}}}",
        "'a':{'anyOf':[true,{'type':'string','x-mcp-header':'A'}]}",
    };
    for (size_t i = 0; i < ARRAY_COUNT(invalid); i++) {
        ADD_PAGE("{'tools':[{'name':'t','inputSchema':{'properties':{%j}}}]}",
                 test_json(invalid[i]));
        cr_assert_eq(tool_list->tools.count, 0, "%s", invalid[i]);
    }
    ASSERT_HAS(warnings(), "\"t\", since an x-mcp-header");

    ADD_PAGE("{'tools':[{'name':'t','inputSchema':{'properties':{'x-mcp-header':{'default':"
             "{'x-mcp-header':7}},'a':{'type':'boolean','x-mcp-header':'A'},'in':{'properties':"
             "{'b':{'type':'integer','x-mcp-header':'B-2'}}}}}}]}");
    cr_assert_eq(tool_list->tools.count, 1);
}

Test(tool_list, a_list_is_bounded_and_so_are_the_complaints)
{
    for (int64_t i = 0; i < 2 * (int64_t)TOOL_LIST_COUNT_MAX; i++)
        ADD_PAGE("{'tools':[{'name':'t%i','inputSchema':{}}]}", i);
    cr_assert_eq(tool_list->tools.count, TOOL_LIST_COUNT_MAX);
    ASSERT_HAS(warnings(), "past 1000 tools");
    cr_assert_lt(tool_list->warnings.count, 20);
}

Test(tool_list, a_tool_with_an_argument_whose_name_an_api_refuses_is_left_out)
{
    ADD_PAGE("{'tools':[{'name':'a','inputSchema':{'properties':{'ok':{},'$filter':{}}}},"
             "{'name':'b','inputSchema':{'properties':{'page.size-max_2':{}}}},"
             "{'name':'c','inputSchema':{'properties':{'ids[]':{}}}},"
             "{'name':'d','inputSchema':{'properties':{%s:{}}}}]}",
             FORMAT("%065d", 0));

    ASSERT_TEXT(pluck(offered(), NULL, "name"), "mcp__docs__b");
    ASSERT_HAS(warnings(), "\"a\", since a model API refuses the name of its argument \"$filter\"");
    ASSERT_HAS(warnings(), "ids[]");
}
