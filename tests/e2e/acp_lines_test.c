/* Bad lines and wrong parameters each get their error, and the connection goes on. */
#include "proto/wire/limits.h"
#include "tests/support/acp.h"

static const char *repeated(char byte, size_t count)
{
    return memset(arena_alloc(test_arena(), count + 1), byte, count);
}

HOST_TEST(acp_lines, a_line_that_is_no_request_gets_its_error)
{
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    command_type(acp->command,
                 "\r\n{\"jsonrpc\":\n\xff\xfe\n[]\n{\"id\":\"a\",\"method\":\"x\"}\n");
    acp_notify(acp, "no/news", "{}");
    acp_notify(acp, "session/cancel", "{}");
    acp_answer(acp, parse_json("{\"id\":99}"), "{}");
    acp_send(acp, "no/method", "{}");
    int64_t deep = acp_send(acp, "initialize", "%j%j", repeated('[', 5000), repeated(']', 5000));
    int64_t large = acp_prompt(acp, id, repeated('x', CONTENT_SIZE_MAX));

    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "hello")), "end_turn");
    ASSERT_HAS(acp_outcome(acp, deep), "256 levels");
    ASSERT_HAS(acp_outcome(acp, large), "32 MiB");
    json_object *responses = where(acp->heard, "method", "null");
    ASSERT_TEXT(pluck(responses, NULL, "id"), "0 1 null null null a 2 3 4 5");
    ASSERT_TEXT(pluck(responses, NULL, "error.code"),
                "null null -32700 -32700 -32600 -32600 -32601 -32700 -32600 null");
}

HOST_TEST(acp_lines, a_wrong_parameter_is_named)
{
#define PROMPT_OF(block) "session/prompt", "{'sessionId':%s,'prompt':[" block "]}"
#define SERVER(server) "session/load", "{'sessionId':%s,'cwd':%s,'mcpServers':[" server "]}"
    static const char *const cases[][3] = {
        {"initialize", "{}", "-32602 initialize needs \"protocolVersion\""},
        {"session/new", "[]", "-32602 the params"},
        {"session/new", "{'cwd':'here'}", "-32602 \"cwd\" must be an absolute path"},
        {"session/new", "{'cwd':'/no/such/folder'}", "/no/such/folder"},
        {"session/new", "{'cwd':'/\\u0000'}", "-32602 \"cwd\" of session/new must have no NUL"},
        {"session/list", "{'cursor':'x'}", "-32602 \"cursor\""},
        {"session/load", "{'sessionId':'nobody','cwd':'/'}", "-32002"},
        {"session/load", "{'sessionId':'','cwd':'/'}", "-32002"},
        {"session/prompt", "{'sessionId':'nobody','prompt':[]}", "-32002"},
        {"session/prompt", "{'sessionId':%s,'prompt':7}", "-32602 \"prompt\""},
        {"session/set_mode", "{'sessionId':%s,'modeId':'wild'}", "-32602 \"wild\" is no mode"},
        {PROMPT_OF(""), "-32602 the prompt is empty"},
        {PROMPT_OF("7"), "-32602 block 1"},
        {PROMPT_OF("{'type':'audio','data':''}"), "-32602 block 1"},
        {PROMPT_OF("{'type':'text'}"), "-32602 block 1"},
        {PROMPT_OF("{'type':'image','data':'aGk='}"), "-32602 block 1"},
        {PROMPT_OF("{'type':'resource','resource':{'uri':'a','blob':'!'}}"), "-32602 block 1"},
        {PROMPT_OF("{'type':'resource','resource':{'uri':'a','blob':'AAA='}}"), "neither text"},
        {SERVER("7"), "-32602 mcpServers[0]"},
        {SERVER("{'name':'a','command':'b','env':{'C':'d'}}"), "-32602 mcpServers[0] (a)"},
        {SERVER("{'name':'a','type':'sse','url':'http://127.0.0.1'}"), "not supported"},
    };
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_HAS(acp_outcome(acp, acp_send(acp, cases[i][0], cases[i][1], id, test_path(""))),
                   cases[i][2]);
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "hello")), "end_turn");
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 1);
}

HOST_TEST(acp_lines, stdin_may_be_a_file_with_no_last_newline_and_warnings_go_to_stderr)
{
    HOST_CONFIG("{'colour':'red'}");
    const char *line = test_json(
        "{'jsonrpc':'2.0','id':1,'method':'session/new','params':{'cwd':%s}}", test_path(""));
    command_t *acp = ASSERT_EXIT(TROUPE("acp", .input = line), 0);
    const char *response = arena_copy(test_arena(), acp->out, strcspn(acp->out, "\n"));
    const char *id = dig_text(parse_json(response), "result.sessionId");
    ASSERT_TEXT(dig_text(host_show(id), "id"), id);
    cr_assert_eq(test_count(acp->err, "colour"), 1);
    ASSERT_TEXT(TROUPE_OK("acp"), "");
}

HOST_TEST(acp_lines, it_leaves_when_nobody_reads_its_stdout)
{
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    close(ends[0]);
    command_t *acp = TROUPE_START("acp", .open_input = true, .output_fd = ends[1]);
    command_type(acp, "noise\n");
    ASSERT_EXIT(acp, 0);
}
