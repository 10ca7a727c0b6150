/* A call in another agent's words is the same call for the rules, the log and the tool. */
#include "tests/support/host.h"
#include "tests/support/model.h"

HOST_TEST(arguments, rules_and_the_log_see_our_words_and_the_model_gets_its_own_back)
{
    HOST_CONFIG("{'mode':'auto','permissions':{'deny':['bash(rm *)']}}");
    test_write("a", "x x\n");
    MODEL_SCRIPT("[{'calls':[{'name':'Shell','input':{'cmd':'rm a'}},"
                 "{'name':'edit','input':{'filePath':'a','oldString':'x','newString':'y',"
                 "'replaceAll':'true'}}]},"
                 "{'calls':[{'name':'write','input':{'path':'b','content':'','dry_run':true}}]}]");
    TROUPE_OK("run", "--name", "job", "go");

    json_object *events = host_events("job");
    ASSERT_TEXT(pluck(events, "tool.finished", "status"), "denied ok error");
    ASSERT_TEXT(pluck(events, "tool.called", "name"), "bash edit write");
    ASSERT_TEXT(pluck(events, "tool.called", "input.path"), "null a b");
    ASSERT_TEXT(test_read("a"), "y y\n");
    cr_assert_not(test_exists("b"));
    ASSERT_HAS(model_heard(-1, "tool"), "write has no `dry_run`");
    ASSERT_TEXT(dig_text(model_body(-1), "messages.2.tool_calls.0.function.name"), "Shell");
    ASSERT_TEXT(dig_text(model_body(-1), "messages.2.tool_calls.0.function.arguments"),
                "{\"cmd\":\"rm a\"}");
}
