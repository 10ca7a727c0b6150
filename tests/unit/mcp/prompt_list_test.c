/* A server's prompts: their list, their arguments, and their messages. */
#include "actors/capability/mcp/prompt_list.h"
#include "tests/support/pluck.h"

static const server_t docs = {.name = "docs"};
static prompt_list_t *list;

static void set_up(void)
{
    list = prompt_list_new();
}

static void tear_down(void)
{
    prompt_list_destroy(&list);
}

TestSuite(prompt_list, .init = set_up, .fini = tear_down, .timeout = 60);

#define ADD_PAGE(...) prompt_list_add_page(list, &docs, parse_json(test_json(__VA_ARGS__)))

static const char *arguments_for(const char *command, const char *typed)
{
    err_t err;
    const char *members = prompt_params(test_arena(), prompt_list_find(list, command), typed, &err);
    return members ? dig_text(parse_json(test_json("{%j}", members)), "arguments")
                   : arena_strdup(test_arena(), err.text);
}

Test(prompt_list, words_go_to_arguments_by_position_and_none_is_lost)
{
    ADD_PAGE("{'prompts':[{'name':'two','arguments':[{'name':'a'},{'name':'b'}]},{'name':'no'}]}");
    ASSERT_TEXT(arguments_for("mcp__docs__two", ""), "{}");
    ASSERT_TEXT(arguments_for("mcp__docs__two", "'x y' \"z z\""), "{\"a\":\"x y\",\"b\":\"z z\"}");
    ASSERT_TEXT(arguments_for("mcp__docs__two", "'' y\n  z"), "{\"b\":\"y\\n  z\"}");
    ASSERT_HAS(arguments_for("mcp__docs__no", "x"), "it takes no arguments");
}

Test(prompt_list, a_list_is_bounded)
{
    int64_t count = 0;
    while (ADD_PAGE("{'prompts':[{'name':'p%i'}],'nextCursor':'%i'}", count, count))
        count++;
    cr_assert_eq(list->prompts.count, 100);
    ASSERT_HAS(list->warning, "100 pages");
}

Test(prompt_list, a_dialogue_says_who_speaks)
{
    json_object *result =
        parse_json(test_json("{'messages':[{'role':'user','content':{'type':'text','text':'Hi'}},"
                             "{'role':'assistant','content':{'type':'resource','resource':"
                             "{'uri':'a:b','text':'Ho'}}}]}"));
    ASSERT_TEXT(prompt_expanded(test_arena(), &docs, result).text,
                "User: Hi\n\nAssistant: [Resource a:b]\nHo");
}
