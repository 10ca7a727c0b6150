/* Kinds of subagent. A script is chosen by a word of a session's first prompt. */
#include "tests/e2e/inspect.h"
#include "tests/e2e/replies.h"
#include "tests/support/host.h"

#define AGENT(type, prompt) "{'name':'agent','input':{'type':'" type "','prompt':'" prompt "'}}"
#define WRITE(path) "{'name':'write','input':{'path':'" path "','content':'x'}}"

static const char *tools_of(const char *session)
{
    return pluck(parse_json(dig_text(host_await(session, "context", 1), "tools")), NULL, "name");
}

HOST_TEST(kinds, explore_only_reads_and_an_unknown_type_is_told_the_known_ones)
{
    MODEL_SCRIPT("{'ROOT':[" CALLS(AGENT("Explore", "LOOK") "," AGENT(
        "explorer", "LOOK")) "],"
                             "'LOOK':[" CALLS(WRITE("made") "," AGENT("general", "DEEP")) "]}");
    TROUPE_OK("run", "--mode", "auto", "--name", "root", "ROOT");
    const char *child = inspect_subagent("root", 1);
    ASSERT_TEXT(inspect_statuses(child), "error error");
    cr_assert(!test_exists("made"));
    ASSERT_TEXT(tools_of(child), "read glob grep");
    ASSERT_HAS(model_heard(-1, "tool"), "The types are: explore, general.");
    ASSERT_TEXT(dig_text(host_show(child), "kind"), "explore");
    ASSERT_HAS(TROUPE_OK("ls"), "[subagent explore]");

    TROUPE_OK("run", "--deny", "Task(Explore)", "--name", "barred", "ROOT");
    ASSERT_TEXT(inspect_statuses("barred"), "denied error");
}

HOST_TEST(kinds, one_has_its_own_prompt_and_its_model_with_that_providers_key)
{
    HOST_CONFIG(
        "{'providers':{'other':{'api':'openai-chat','base_url':%s,'key_command':'echo %j'}}}",
        model_url("/keyless/v1"), "key-of-the-other-1");
    test_write(".claude/agents/scribe.md",
               "---\r\ndescription: Use it: ABOUT\r\nmodel: other/small\r\n---\r\nOWN-PROMPT\r\n");
    test_write(".opencode/agent/far.md", "---\nmodel: ollama/absent\n---\n");
    MODEL_SCRIPT(
        "{'ROOT':[" CALLS(AGENT("scribe", "MIDDLE")) "],"
                                                     "'MIDDLE':[" CALLS(AGENT("far", "LEAF")) "]}");
    TROUPE_OK("run", "ROOT");

    json_object *requests = model_requests();
    ASSERT_TEXT(pluck(requests, NULL, "body.model"), "mock small small small mock");
    ASSERT_TEXT(dig_text(requests, "2.headers.authorization"), "Bearer key-of-the-other-1");
    ASSERT_TEXT(dig_text(requests, "4.headers.authorization"), "Bearer " MODEL_KEY);
    ASSERT_HAS(model_heard(0, "system"), "- scribe: Use it: ABOUT\n");
    ASSERT_LACKS(model_heard(0, "system"), "OWN-PROMPT");
    ASSERT_HAS(model_heard(1, "system"), "OWN-PROMPT");
    ASSERT_LACKS(model_heard(2, "system"), "OWN-PROMPT");
    ASSERT_LACKS(dig_text(host_events("--all"), ""), "key-of-the-other-1");
}

HOST_TEST(kinds, neither_a_subagent_below_nor_a_crash_nor_a_new_mode_widens_one)
{
    test_write(".claude/agents/narrow.md", "---\ntools: Task, Read, Write\npermissionMode: plan\n"
                                           "disallowedTools: Read(hidden)\n---\n");
    test_write(".claude/agents/wide.md", "---\ntools: Bash, Read, Write\n"
                                         "permissionMode: bypassPermissions\n---\n");
    test_write("hidden", "x");
    MODEL_SCRIPT("{'ROOT':[" CALLS(AGENT(
        "narrow", "MIDDLE")) "],"
                             "'MIDDLE':[" CALLS(AGENT(
                                 "wide",
                                 "LEAF")) "],"
                                          "'LEAF':[{'wait':'go','bash':'touch made'}," CALLS(
                                              WRITE("made")) "," CALLS("{'name':'read','input':{'"
                                                                       "path':'hidden'}}") "]}");
    const char *id = PROMPT("--mode", "edit", "ROOT");
    const char *leaf = inspect_subagent(inspect_subagent(id, 1), 1);
    ASSERT_TEXT(tools_of(leaf), "read write");
    test_write(".claude/agents/narrow.md", "---\nname: narrow\n---\n");
    PROMPT("--session", id, "--mode", "auto", "more");
    host_await(leaf, "session.updated", 1);
    host_crash_all();
    test_write("go", "");

    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(inspect_statuses(leaf), "error denied denied");
    cr_assert(!test_exists("made"));
}
