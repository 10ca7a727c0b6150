/* MCP servers over streamable HTTP. */
#include "tests/support/mcp.h"

static const char *header_of_call(const char *name)
{
    return dig_text(dig(mcp_heard("docs", "tools/call"), "-1.headers"), name);
}

HOST_TEST(mcp_http, a_legacy_session_is_named_in_each_request_and_ended_when_its_server_goes)
{
    mcp_config(mcp_http("docs", ""));
    MODEL_SCRIPT("[" ECHO("{'text':'hi','ask':'ping'}") "]");
    const char *id = mcp_turn();
    ASSERT_TEXT(mcp_results(id), "ok: docs/echo says hi");
    ASSERT_TEXT(header_of_call("mcp-protocol-version"), "2025-06-18");
    ASSERT_TEXT(header_of_call("mcp-session-id"), "s1");
    EVENTUALLY(mcp_count("docs", "response"));
    ASSERT_HAS(pluck(parse_lines(test_read("docs.jsonl")), NULL, "type"),
               "initialize notifications/initialized tools/list tools/call");

    mcp_config(mcp_stdio("other", ""));
    TROUPE_OK("run", "-s", id, "again");
    EVENTUALLY(mcp_count("docs", "DELETE"));
}

HOST_TEST(mcp_http, a_modern_server_gets_its_headers_and_is_cancelled_by_hanging_up)
{
    mcp_config(mcp_http("docs", "modern"));
    MODEL_SCRIPT("[" ECHO("{'text':%s,'wait':'go'}") "]", "a\r\nX: b");
    const char *id = mcp_turn_in_call();
    ASSERT_TEXT(header_of_call("mcp-protocol-version"), "2026-07-28");
    ASSERT_TEXT(header_of_call("mcp-method"), "tools/call");
    ASSERT_TEXT(header_of_call("mcp-name"), "echo");
    ASSERT_TEXT(header_of_call("mcp-param-text"), "=?base64?YQ0KWDogYg==?=");

    TROUPE_OK("stop", id);
    ASSERT_HAS(mcp_results(id), "cancelled: ");
    EVENTUALLY(mcp_count("docs", "hung up"));
    cr_assert_eq(mcp_count("docs", "notifications/cancelled"), 0);
}

HOST_TEST(mcp_http, an_expired_session_is_made_anew_for_a_call_and_for_a_turn)
{
    mcp_config(mcp_http("docs", ""));
    MODEL_SCRIPT("[{'bash':'touch expire'}," ECHO("{'text':'hi'}") "]");
    const char *id = mcp_turn();
    ASSERT_HAS(mcp_results(id), "|ok: docs/echo says hi");
    cr_assert_eq(mcp_count("docs", "tools/call"), 1);

    test_write("expire", "");
    TROUPE_OK("run", "-s", id, "again");
    ASSERT_TEXT(mcp_offered(), "mcp__docs__echo");
    ASSERT_TEXT(mcp_notices(id), "");
    cr_assert_eq(mcp_count("docs", "initialize"), 3);
}

HOST_TEST(mcp_http, G8_a_cut_stream_is_resumed_if_it_can_be_and_its_call_is_never_repeated)
{
    mcp_config(mcp_http("docs", ""));
    MODEL_SCRIPT("[" ECHO("{'cut':true,'resumable':true}") "," ECHO("{'cut':true}") "]");
    const char *id = mcp_turn();
    ASSERT_HAS(mcp_results(id), "ok: docs/echo says nothing|error: ");
    ASSERT_HAS(mcp_results(id), "check before you repeat it");
    ASSERT_TEXT(pluck(mcp_heard("docs", "GET"), NULL, "headers.last-event-id"), "e1");
    cr_assert_eq(mcp_count("docs", "tools/call"), 2);
}

/* The answer to the ping leaves only once all that came before it is on disk. */
static const char *crash_in_call(const char *script)
{
    mcp_config(mcp_http("docs", ""));
    MODEL_SCRIPT(script);
    const char *id = PROMPT("work");
    EVENTUALLY(mcp_count("docs", "response"));
    host_crash("mcp");
    test_write("go", "");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    cr_assert_eq(mcp_count("docs", "tools/call"), 1);
    return mcp_results(id);
}

HOST_TEST(mcp_http, G8_a_call_cut_by_a_crash_is_resumed)
{
    ASSERT_TEXT(crash_in_call("[" ECHO("{'ask':'ping','wait':'go','resumable':true}") "]"),
                "ok: docs/echo says nothing");
}

HOST_TEST(mcp_http, G8_a_call_cut_by_a_crash_that_cannot_be_resumed_is_unknown)
{
    ASSERT_HAS(crash_in_call("[" ECHO("{'ask':'ping','wait':'go'}") "]"), "unknown: ");
}

HOST_TEST(mcp_http, a_server_that_has_gone_or_is_none_is_named_and_the_turn_goes_on)
{
    HOST_CONFIG("{'mcpServers':{'docs':{%j},'wrong':{'url':%s}}}", mcp_http("docs", ""),
                model_url("/no-mcp-here"));
    const char *id = mcp_turn();
    ASSERT_HAS(mcp_notices(id), "\"wrong\", which did not start: HTTP 4");
    ASSERT_TEXT(mcp_offered(), "mcp__docs__echo");

    pid_t pid = mcp_pid("docs");
    kill(pid, SIGKILL);
    EVENTUALLY(!pid_is_alive(pid));
    TROUPE_OK("run", "-s", id, "again");
    ASSERT_HAS(mcp_notices(id), "\"docs\", which did not start");
    ASSERT_TEXT(mcp_offered(), "");
    model_take_refusals();
}
