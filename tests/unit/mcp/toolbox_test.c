/* F29: whatever a server lists, what is offered is something that every API takes. */
#include "actors/capability/mcp/names.h"
#include "actors/capability/mcp/toolbox.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/tools.h"
#include "tests/support/pluck.h"

static const server_t docs = {.name = "docs"};
static toolbox_t *toolbox;

static void set_up(void)
{
    toolbox = toolbox_new();
}

static void tear_down(void)
{
    toolbox_destroy(&toolbox);
}

TestSuite(toolbox, .init = set_up, .fini = tear_down, .timeout = 60);

#define ADD_PAGE(...) toolbox_add_page(toolbox, &docs, parse_json(test_json(__VA_ARGS__)))

static json_object *offered(void)
{
    buf_t out = {0};
    buf_putc(&out, '[');
    toolbox_put(toolbox, &out);
    buf_putc(&out, ']');
    return parse_json(buf_finish(&out, test_arena()));
}

static const char *complaints(void)
{
    return str_list_join(&toolbox->complaints, "; ", test_arena());
}

/* Rules that users have saved hold these names. */
Test(toolbox, a_legal_name_is_kept_and_any_other_is_respelt_the_same_in_every_release)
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

Test(toolbox, names_are_legal_and_distinct_and_tell_their_server)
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

Test(toolbox, a_bad_tool_is_left_out_and_named_and_the_rest_are_sorted)
{
    ADD_PAGE("{'tools':[{'name':'z','inputSchema':{}},{'name':'text','inputSchema':'no'},7,"
             "{'name':'none'},{'name':'array','inputSchema':{'type':'array'}},"
             "{'name':'union','inputSchema':{'type':'object','anyOf':[]}},"
             "{'name':'odd','inputSchema':{'type':'object','required':true}},"
             "{'name':'z','inputSchema':{}},{'name':'a','inputSchema':{'type':'object'}}]}");
    ASSERT_TEXT(pluck(offered(), NULL, "name"), "mcp__docs__a mcp__docs__z");
    ASSERT_TEXT(dig_text(offered(), "1.parameters"),
                test_json("{'type':'object','properties':{}}"));
    cr_assert_eq(toolbox->complaints.count, 7, "%s", complaints());
    ASSERT_HAS(complaints(), "\"z\", since it is listed twice");
}

Test(toolbox, only_a_missing_cursor_or_the_limit_ends_paging)
{
    cr_assert_null(ADD_PAGE("{'tools':[],'nextCursor':null}"));
    int count = 1;
    while (ADD_PAGE("{'tools':[],'nextCursor':''}"))
        count++;
    cr_assert_eq(count, TOOLBOX_PAGE_COUNT_MAX);
    ASSERT_HAS(complaints(), "all after page 100");
}

Test(toolbox, a_list_is_bounded_and_so_are_the_complaints)
{
    for (int64_t i = 0; i < 2 * (int64_t)TOOLBOX_COUNT_MAX; i++)
        ADD_PAGE("{'tools':[{'name':'t%i','inputSchema':{}}]}", i);
    cr_assert_eq(toolbox->tools.count, TOOLBOX_COUNT_MAX);
    ASSERT_HAS(complaints(), "past 1000 tools");
    cr_assert_lt(toolbox->complaints.count, 20);
}
