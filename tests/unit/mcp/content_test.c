/* A server's results as the model gets them, and arguments as headers. */
#include "actors/capability/mcp/content.h"
#include "actors/capability/mcp/headers.h"
#include "store/config/redact.h"
#include "tests/support/acp.h"

TestSuite(content, .timeout = 60);

#define CONTENT(...) content_of(test_arena(), NULL, parse_json(test_json(__VA_ARGS__)))

Test(content, each_kind_of_block_becomes_a_line)
{
    ASSERT_TEXT(CONTENT("{'content':[{'type':'text','text':'a\\u0000b'},"
                        "{'type':'resource','resource':{'uri':'x:1','text':'inside'}},"
                        "{'type':'resource_link','name':'doc','uri':'x:2'},"
                        "{'type':'audio','mimeType':'audio/wav','data':'AAAA'},{'type':'new'}]}")
                    .output,
                "a\uFFFDb\n[Resource x:1]\ninside\n[Link to doc: x:2]\n"
                "[Data of type audio/wav was left out: it is no PNG, JPEG, GIF or WebP.]\n"
                "{\"type\":\"new\"}");
    ASSERT_TEXT(CONTENT("7").output, "");
}

Test(content, an_image_is_told_by_its_bytes)
{
    tool_finished_event_t result =
        CONTENT("{'content':[{'type':'image','mimeType':'image/jpeg','data':'" ACP_PNG "'},"
                "{'type':'image','mimeType':'image/png','data':'not base64!'},{'type':'image'}]}");
    cr_assert_eq(result.attachments.count, 1);
    ASSERT_TEXT(result.attachments.items->type, "image/png");
    cr_assert_eq(test_count(result.output, "left out"), 2);
}

Test(content, structured_content_is_added_unless_the_text_repeats_it)
{
#define WITH_TEXT "{'content':[{'type':'text','text':%s}],'structuredContent':{'n':1}}"
    ASSERT_TEXT(CONTENT(WITH_TEXT, "Found").output, "Found\n{\"n\":1}");
    ASSERT_TEXT(CONTENT(WITH_TEXT, "{ \"n\": 1 }").output, "{ \"n\": 1 }");
}

Test(content, secrets_are_taken_out_and_short_values_and_paths_stay_in_results)
{
    str_t env[] = {"MODE=production", FORMAT("ROOT=%s", test_path(""))};
    str_t header = "authorization: Bearer abcdefghijklmnop";
    server_t server = {.url = "https://host/mcp?user=me&key=0123456789abcdef",
                       .env = {.items = env, .count = ARRAY_COUNT(env)},
                       .headers = LIST_ONE(&header)};
    const char *text = "production abcdefghijklmnop 0123456789abcdef";
    ASSERT_TEXT(redact_content(test_arena(), &server, text), "production [redacted] [redacted]");
    ASSERT_TEXT(redact_line(test_arena(), &server, text), "[redacted] [redacted] [redacted]");
    ASSERT_TEXT(redact_content(test_arena(), &server, test_path("a")), test_path("a"));
}

Test(content, a_marked_argument_becomes_a_header_that_cannot_break_out)
{
    json_object *schema = parse_json(
        test_json("{'properties':{'n':{'x-mcp-header':'N'},'bad':{'x-mcp-header':'a: b'},'absent':"
                  "{'x-mcp-header':'A'},'in':{'properties':{'text':{'x-mcp-header':'Text'}}}}}"));
    json_object *arguments =
        parse_json(test_json("{'n':7,'bad':1,'in':{'text':'a\\n'},'other':2}"));
    str_list_t headers = headers_of_arguments(test_arena(), schema, arguments);
    ASSERT_TEXT(str_list_join(&headers, "|", test_arena()),
                "Mcp-Param-N: 7|Mcp-Param-Text: =?base64?YQo=?=");
}
