/* The `mcp` capability against the reference servers, which speak the legacy protocol, and against
 * the official SDK held to the modern one. */
#include "tests/interop/node.h"
#include "tests/support/mcp.h"

#define EVERYTHING FOLDER "/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
#define FILESYSTEM FOLDER "/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
#define MODERN FOLDER "/mcp_modern.cjs"

#define CALL(tool, input) "{'name':'mcp__docs__" tool "','input':" input "}"
#define LONG_CALL                                                                                  \
    "{'calls':[" CALL("trigger-long-running-operation", "{'duration':%i,'steps':20}") "]}"

static const char *over_stdio(const char *script, const char *argument)
{
    return test_json("'command':%s,'args':[%s,%s]", new_node(), script, argument);
}

static const char *over_http(const char *script, const char *argument)
{
    command_t *server =
        TROUPE_START("--require", FOLDER "/loopback.cjs", script, argument, .program = new_node());
    AWAIT_OUT(server, "/mcp\n");
    const char *url = strstr(server->out, "http://");
    return test_json("'url':%s", arena_copy(test_arena(), url, strcspn(url, "\n")));
}

static void check_everything(const char *members)
{
    /* The long call takes longer than the limit, and tells of its progress. */
    mcp_config(test_json("%j,'timeout':3", members));
    const char *calls[] = {
        test_json(CALL("echo", "{'message':'größe'}")),
        test_json(CALL("get-tiny-image", "{}")),
        test_json(CALL("get-structured-content", "{'location':'Chicago'}")),
        test_json(CALL("get-resource-reference", "{}")),
        test_json(CALL("get-resource-links", "{}")),
        test_json(CALL("get-sum", "{'a':'one'}")),
    };
    str_list_t list = {.items = calls, .count = ARRAY_COUNT(calls)};
    MODEL_SCRIPT("[{'calls':[%j]}," LONG_CALL ",'Done'," LONG_CALL ",{'calls':[%j]}]",
                 str_list_join(&list, ",", test_arena()), INT64_C(4), INT64_C(40), calls[0]);
    const char *id = mcp_turn();
    ASSERT_TEXT(mcp_notices(id), "");
    ASSERT_TEXT(pluck(host_events(id), "tool.finished", "status"), "ok ok ok ok ok error ok");
    const char *results = mcp_results(id);
    ASSERT_HAS(results, "Echo: größe");
    ASSERT_TEXT(dig_text(host_await(id, "tool.finished", 2), "attachments.0.type"), "image/png");
    cr_assert_eq(test_count(results, "humidity"), 1);
    ASSERT_HAS(results, "[Resource demo://");
    ASSERT_HAS(results, "[Link to ");

    PROMPT("-s", id, "again");
    host_await(id, "tool.started", 8);
    TROUPE_OK("stop", id);
    TROUPE_OK("run", "-s", id, "once more");
    ASSERT_HAS(pluck(host_events(id), "tool.finished", "status"), "error ok cancelled ok");
}

HOST_TEST(mcp, each_kind_of_result_of_the_everything_server_arrives_over_stdio)
{
    check_everything(over_stdio(EVERYTHING, "stdio"));
}

HOST_TEST(mcp, each_kind_of_result_of_the_everything_server_arrives_over_http)
{
    check_everything(over_http(EVERYTHING, "streamableHttp"));
}

HOST_TEST(mcp, the_filesystem_server_offers_its_tools_and_reads_a_file)
{
    test_write("a", "the text of a");
    mcp_config(over_stdio(FILESYSTEM, "."));
    MODEL_SCRIPT("[{'calls':[" CALL("read_text_file", "{'path':%s}") "," CALL("read_text_file",
                                                                              "{'path':%s}") "]}]",
                 test_path("a"), test_path("missing"));
    const char *id = mcp_turn();
    cr_assert_eq(test_count(mcp_offered(), "mcp__docs__"), 14);
    ASSERT_HAS(mcp_results(id), "ok: the text of a|error: ");
}

/* The SDK refuses a call whose headers do not agree with its body. */
static void check_modern(const char *members)
{
    mcp_config(members);
    MODEL_SCRIPT("[" ECHO("{'message':'plain'}") "," ECHO("{'message':' größe'}") "," ECHO(
        "{'message':''}") "]");
    ASSERT_TEXT(mcp_results(mcp_turn()), "ok: Echo: plain|ok: Echo:  größe|ok: Echo: ");
}

HOST_TEST(mcp, a_modern_server_takes_our_calls_over_stdio)
{
    check_modern(over_stdio(MODERN, "stdio"));
}

HOST_TEST(mcp, a_modern_server_takes_our_calls_over_http)
{
    check_modern(over_http(MODERN, "http"));
}

/* The form has each kind of field that the specification knows. Only the first is required. */
static void check_form(const char *members, bool crashes)
{
    mcp_config(members);
    MODEL_SCRIPT("[{'calls':[" CALL("trigger-elicitation-request", "{}") "]}]");
    const char *id = PROMPT("/mcp__docs__args-prompt Oslo");
    const char *summary = dig_text(host_await(id, "request.opened", 1), "summary");
    TROUPE_OK("answer", id, "Ann");
    for (size_t i = 2; i <= strtoul(strrchr(summary, ' '), NULL, 10); i++) {
        host_await(id, "request.opened", i);
        if (crashes && i == 3)
            host_crash("mcp");
        TROUPE_OK("answer", id, "");
    }
    host_await(id, "turn.ended", 1);
    ASSERT_HAS(model_heard(0, "user"), "weather in Oslo");
    ASSERT_HAS(mcp_results(id), "Name: Ann");
    ASSERT_HAS(mcp_results(id), "\"integer\": 42");
}

HOST_TEST(mcp, a_prompt_and_a_form_of_the_everything_server_work_over_stdio)
{
    check_form(over_stdio(EVERYTHING, "stdio"), true);
}

HOST_TEST(mcp, a_prompt_and_a_form_of_the_everything_server_work_over_http)
{
    check_form(over_http(EVERYTHING, "streamableHttp"), false);

    /* It gives event ids, and then refuses to resume, with an error of JSON-RPC. */
    const char *id = PROMPT("again");
    host_await(id, "request.opened", 1);
    host_crash("mcp");
    host_await(id, "turn.ended", 1);
    ASSERT_HAS(mcp_results(id), "unknown: ");
    ASSERT_HAS(mcp_results(id), "may have had some of its effect");
}
