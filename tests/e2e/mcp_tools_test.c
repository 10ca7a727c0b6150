/* Which tools a turn gets from its MCP servers, and what their calls give. */
#include "tests/support/acp.h"
#include "tests/support/mcp.h"

#define TOOL(name) "{'name':'" name "','inputSchema':{'type':'object'}}"
#define SECRET "tok-5b1e0c9a7d3f2e64"

HOST_TEST(mcp_tools, a_turn_without_servers_waits_for_none_and_has_no_such_tool)
{
    HOST_CONFIG("{'mode':'ask'}");
    MODEL_SCRIPT("[" ECHO("{}") "]");
    const char *id = mcp_turn();
    cr_assert_eq(count_of(host_events(id), "tools.listed"), 0);
    ASSERT_HAS(mcp_results(id), "error: There is no tool named \"mcp__docs__echo\"");
}

HOST_TEST(mcp_tools, a_noisy_server_works_and_its_line_is_logged)
{
    mcp_config(mcp_stdio("docs", "noisy"));
    MODEL_SCRIPT("[" ECHO("{'text':'hi'}") "]");
    ASSERT_TEXT(mcp_results(mcp_turn()), "ok: docs/echo says hi");
    ASSERT_HAS(test_read(home_log(test_arena(), host_home(), "mcp")), "starting...");
}

HOST_TEST(mcp_tools, a_server_that_speaks_only_the_modern_protocol_works)
{
    mcp_config(mcp_stdio("docs", "modern"));
    MODEL_SCRIPT("[" ECHO("{'text':'hi','state':'opaque'}") "]");
    ASSERT_TEXT(mcp_results(mcp_turn()), "ok: docs/echo says hi");
    ASSERT_TEXT(pluck(mcp_heard("docs", "tools/call"), NULL, "params.requestState"), "null opaque");
    cr_assert_eq(mcp_count("docs", "notifications/initialized"), 0);
}

HOST_TEST(mcp_tools, both_pages_load_and_a_bad_tool_is_named_once)
{
    test_write("docs.tools",
               test_json("{'first':{'tools':[" TOOL(
                   "files.get") ",{'name':'broken','inputSchema':7}"
                                "],'nextCursor':''},'':{'tools':[" TOOL("files_get") "]}}"));
    mcp_config(mcp_stdio("docs", ""));
    const char *id = mcp_turn();
    const char *offered = mcp_offered();
    ASSERT_HAS(offered, "mcp__docs__files_get mcp__docs__files_get_");

    MODEL_SCRIPT("['',{'calls':[{'name':%s,'input':{}}]}]", strchr(offered, ' ') + 1);
    TROUPE_OK("run", "-s", id, "again");
    ASSERT_TEXT(mcp_results(id), "ok: docs/files.get says nothing");
    cr_assert_eq(test_count(mcp_notices(id), "\"broken\""), 1);
}

HOST_TEST(mcp_tools, a_list_is_logged_when_it_changes_and_not_offered_when_its_server_has_gone)
{
    mcp_config(mcp_stdio("docs", ""));
    const char *id = mcp_turn();
    TROUPE_OK("run", "-s", id, "same");
    ASSERT_TEXT(mcp_offered(), "mcp__docs__echo");
    ASSERT_TEXT(dig_text(host_await(id, "tools.listed", 2), "tools"), "null");

    test_write("docs.tools", test_json("{'first':{'tools':[" TOOL("b") "," TOOL("a") "]}}"));
    TROUPE_OK("run", "-s", id, "changed");
    ASSERT_TEXT(mcp_offered(), "mcp__docs__a mcp__docs__b");
    cr_assert_eq(mcp_count("docs", "start"), 1);

    HOST_CONFIG("{}");
    TROUPE_OK("run", "-s", id, "gone");
    ASSERT_TEXT(mcp_offered(), "");
}

HOST_TEST(mcp_tools, a_slow_server_is_waited_for_and_a_mute_or_dead_one_is_named)
{
    HOST_CONFIG("{'mcpServers':{'slow':{'command':'sh','args':['-c',%s,%s]},'mute':{%j},"
                "'dead':{'command':'sh','args':['-c','echo no database >&2; exit 7']},"
                "'missing':{'command':'no-such-program'}}}",
                SH_AWAIT("go") "; exec \"$0\" . slow", MCP_PROGRAM, mcp_stdio("mute", "mute"));
    const char *id = PROMPT("work");
    EVENTUALLY(mcp_count("mute", "initialize"));
    cr_assert_eq(model_request_count(), 0);
    test_write("go", "");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(mcp_offered(), "mcp__slow__echo");
    ASSERT_HAS(mcp_notices(id), "\"mute\", which failed to answer in time");
    ASSERT_HAS(mcp_notices(id), "\"dead\", which exited with status 7; its stderr ends with: no d");
    ASSERT_HAS(mcp_notices(id), "\"missing\", which could not start: cannot run no-such-program");

    /* Neither this session nor another waits for it in full again. */
    ASSERT_EXIT(TROUPE("run", "-s", id, "--timeout", "9", "again"), 0);
    ASSERT_EXIT(TROUPE("run", "--timeout", "9", "another"), 0);
}

HOST_TEST(mcp_tools, a_server_that_exits_in_a_call_gives_an_error_and_starts_again)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ECHO("{'exit':'out of luck'}") "," ECHO("{'text':'back'}") "]");
    const char *results = mcp_results(mcp_turn());
    ASSERT_HAS(results, "error: The MCP server \"docs\" exited with status 3");
    ASSERT_HAS(results, "out of luck");
    ASSERT_HAS(results, "|ok: docs/echo says back");
    cr_assert_eq(mcp_count("docs", "tools/call"), 2);
    cr_assert_eq(mcp_count("docs", "start"), 2);
}

HOST_TEST(mcp_tools, errors_and_images_reach_the_model)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[%j,%j,%j]",
                 test_json(ECHO("{'answer':{'error':{'code':-32602,'message':'bad text'}}}")),
                 test_json(ECHO("{'answer':{'result':{'isError':true,'content':[{'type':'text',"
                                "'text':'no luck'}]}}}")),
                 test_json(ECHO("{'answer':{'result':{'content':[{'type':'image','mimeType':"
                                "'image/png','data':'" ACP_PNG "'}]}}}")));
    const char *id = mcp_turn();
    ASSERT_HAS(mcp_results(id), "error: The MCP server \"docs\" failed: bad text");
    ASSERT_HAS(mcp_results(id), "|error: no luck|ok: ");
    ASSERT_TEXT(dig_text(host_await(id, "tool.finished", 3), "attachments.0.data"), ACP_PNG);
    ASSERT_HAS(json_text(test_arena(), model_body(-1)), "data:image/png;base64,iVBOR");
}

HOST_TEST(mcp_tools, a_long_answer_is_clipped_and_one_past_the_limit_fails_only_its_call)
{
    mcp_config(mcp_stdio("docs", ""));
    /* Together they are more than the keeper holds unread. */
    MODEL_SCRIPT("[" ECHO("{'padding':34000000}") "," ECHO("{'padding':34000000}") "," ECHO(
        "{'padding':2000000}") "]");
    const char *id = mcp_turn();
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "error error ok");
    cr_assert_eq(test_count(mcp_results(id), "32 MiB"), 2);
    cr_assert_leq(strlen(dig_text(host_await(id, "tool.finished", 3), "output")), 50 * KIB);
    cr_assert_eq(mcp_count("docs", "start"), 1);
}

HOST_TEST(mcp_tools, a_ping_is_answered_and_any_other_request_refused)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ECHO("{'ask':'ping'}") "," ECHO("{'ask':'roots/list'}") "]");
    mcp_turn();
    EVENTUALLY(mcp_count("docs", "response") == 2);
    ASSERT_TEXT(pluck(mcp_heard("docs", "response"), NULL, "result"), "{} null");
    ASSERT_TEXT(pluck(mcp_heard("docs", "response"), NULL, "code"), "0 -32601");
}

HOST_TEST(mcp_tools, a_silent_call_times_out_and_one_that_tells_of_progress_does_not)
{
    HOST_CONFIG("{'mode':'auto','mcpServers':{'docs':{%j,'timeout':2},'mute':{%j,'timeout':3}}}",
                mcp_stdio("docs", ""), mcp_stdio("mute", ""));
    MODEL_SCRIPT(
        "{'busy':[" ECHO("{'wait':'go','progress':true}") "],"
                                                          "'silent':[{'calls':[{'name':'mcp__mute__"
                                                          "echo','input':{'wait':'go'}}]}]}");
    const char *busy = PROMPT("busy");
    EVENTUALLY(mcp_count("docs", "tools/call"));
    const char *silent = PROMPT("silent");
    ASSERT_EXIT(TROUPE("wait", silent), 0);
    ASSERT_HAS(mcp_results(silent), "error: The MCP server \"mute\" timed out");
    EVENTUALLY(mcp_count("mute", "notifications/cancelled"));

    test_write("go", "");
    ASSERT_EXIT(TROUPE("wait", busy), 0);
    ASSERT_TEXT(mcp_results(busy), "ok: docs/echo says nothing");
}

HOST_TEST(mcp_tools, a_call_is_asked_and_always_allows_that_tool)
{
    HOST_CONFIG("{'mode':'edit','mcpServers':{'docs':{%j}},"
                "'permissions':{'deny':['mcp__docs__*(*forbidden*)']}}",
                mcp_stdio("docs", ""));
    MODEL_SCRIPT(
        "[" ECHO("{'text':'one'}") "," ECHO("{'text':'two'}") "," ECHO("{'text':'forbidden'}") "]");
    const char *id = PROMPT("work");
    json_object *request = host_await(id, "request.opened", 1);
    ASSERT_TEXT(dig_text(request, "rule"), "mcp__docs__echo");
    ASSERT_HAS(dig_text(request, "summary"), "\"one\"");
    cr_assert_eq(mcp_count("docs", "tools/call"), 0);

    TROUPE_OK("answer", id, "always");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "ok ok denied");
    cr_assert_eq(mcp_count("docs", "tools/call"), 2);
}

HOST_TEST(mcp_tools, a_server_gets_the_folder_and_environment_of_its_prompt_less_model_keys)
{
    TROUPE_OK("up", .env = {"AUTHOR=A"});
    mcp_config(test_json("%j,'env':{'OWN':'${WHO}-x'}", mcp_stdio("docs", "")));
    MODEL_SCRIPT("[" ECHO("{'variable':'AUTHOR'}") "," ECHO("{'variable':'OWN'}") "," ECHO(
        "{'variable':'OPENAI_API_KEY'}") ",'Done'," ECHO("{'variable':'WHO'}") "]");
    test_write("sub/file", "");
    TROUPE_OK("run", "--name", "s", "work", .cwd = "sub", .env = {"WHO=B"});
    ASSERT_TEXT(dig_text(mcp_heard("docs", "start"), "0.cwd"), test_path("sub"));
    pid_t first = mcp_pid("docs");

    TROUPE_OK("run", "-s", "s", "again", .env = {"WHO=C"});
    ASSERT_TEXT(mcp_results("s"), "ok: docs/echo says nothing|ok: docs/echo says B-x|"
                                  "ok: docs/echo says nothing|ok: docs/echo says C");
    EVENTUALLY(!pid_is_alive(first));
}

HOST_TEST(mcp_tools, the_values_of_env_and_headers_reach_no_log_and_not_the_tap)
{
    command_t *tap = TROUPE_START("tap", "--json");
    HOST_CONFIG("{'mode':'auto','mcpServers':{'docs':{%j,'env':{'TOKEN':'$KEPT'}},"
                "'web':{%j,'headers':{'Authorization':'Bearer $KEPT'}},"
                "'leaky':{'command':'sh','args':['-c','echo $PIN; echo bad $PIN >&2'],"
                "'env':{'PIN':'hunter2'}}}}",
                mcp_stdio("docs", ""), mcp_http("web", ""));
    MODEL_SCRIPT("[" ECHO("{'variable':'TOKEN'}") "]");
    EVENTUALLY(host_actors() && *command_poll(tap)->out);
    TROUPE_OK("run", "--name", "s", "work", .env = {"KEPT=" SECRET});
    AWAIT_OUT(tap, "turn.ended");
    ASSERT_TEXT(dig_text(mcp_heard("web", "initialize"), "0.headers.authorization"),
                "Bearer " SECRET);
    ASSERT_TEXT(mcp_results("s"), "ok: docs/echo says [redacted]");
    ASSERT_HAS(mcp_notices("s"), "bad [redacted]");
    const char *places[] = {tap->out, TROUPE_OK("log", "s", "--json"),
                            test_read(home_log(test_arena(), host_home(), "mcp"))};
    for (size_t i = 0; i < ARRAY_COUNT(places); i++) {
        ASSERT_LACKS(places[i], SECRET);
        ASSERT_LACKS(places[i], "hunter2");
    }
}
