/* The forms that MCP servers want filled in. */
#include "tests/e2e/life.h"
#include "tests/support/mcp.h"

#define FORM                                                                                       \
    "{'message':'Who?','requestedSchema':{'required':['name'],'properties':{"                      \
    "'name':{'type':'string'},'age':{'type':'integer','default':30}}}}"
#define CONSENT "{'message':'Sure?','requestedSchema':{'properties':{}}}"
#define ELICITS(form, more) ECHO("{'ask':'elicitation/create','params':" form "," more "}")
#define UNTIL_ANSWERED "'wait':'answered'"
#define ROUND                                                                                      \
    ECHO("{'state':'s1','inputs':{'who':{'method':'elicitation/create','params':" FORM "},"        \
         "'sure':{'method':'elicitation/create','params':" CONSENT "}}}")

/* Answers the session's `count`th question, and gives it. */
static json_object *answer(const char *id, size_t count, const char *text)
{
    json_object *opened = host_await(id, "request.opened", count);
    TROUPE_OK("answer", id, text);
    return opened;
}

static const char *heard(const char *type, const char *path)
{
    return json_text(test_arena(), dig(mcp_heard("docs", type), path));
}

static void expect_end(const char *id, const char *result)
{
    host_await(id, "turn.ended", 1);
    ASSERT_TEXT(mcp_results(id), "ok: docs/echo says nothing");
    ASSERT_TEXT(heard("response", "0.result"), test_json(result));
    cr_assert_eq(mcp_count("docs", "tools/call"), 1);
}

HOST_TEST(mcp_forms, a_form_and_its_answers_outlast_crashes_and_what_does_not_fit_is_asked_again)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ELICITS(FORM, UNTIL_ANSWERED) "]");
    const char *id = PROMPT("work");
    json_object *first = host_await(id, "request.opened", 1);
    ASSERT_TEXT(dig_text(first, "summary"), "The MCP server \"docs\" asks: Who? [name, 1 of 2]");
    host_crash("mcp");
    TROUPE_OK("answer", id, "Ann", "Lee");
    ASSERT_TEXT(dig_text(answer(id, 2, "old"), "default"), "30");
    ASSERT_HAS(dig_text(host_await(id, "request.opened", 3), "detail"), "must be a whole number");
    host_crash_all();
    answer(id, 3, "41");
    expect_end(id, "{'action':'accept','content':{'name':'Ann Lee','age':41}}");
    cr_assert_eq(mcp_count("docs", "response"), 1);
    ASSERT_EXIT(TROUPE("answer", id, "Bob", "--request", dig_text(first, "request")), 1);
}

HOST_TEST(mcp_forms, with_nobody_to_ask_a_form_is_declined)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ELICITS(FORM, UNTIL_ANSWERED) "]");
    const char *id = PROMPT("--unattended", "work");
    expect_end(id, "{'action':'decline'}");
    ASSERT_TEXT(pluck(host_events(id), "request.opened", "summary"), "");
}

HOST_TEST(mcp_forms, a_question_is_withdrawn_by_its_server_and_by_a_stop)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ELICITS(FORM, "'wait':'go'") "," ELICITS(FORM, "'wait':'never'") "]");
    const char *id = PROMPT("work");
    host_await(id, "request.opened", 1);
    test_write("retract", "");
    host_await(id, "request.closed", 1);
    test_write("go", "");
    host_await(id, "request.opened", 2);
    TROUPE_OK("stop", id);
    host_await(id, "turn.ended", 1);
    host_await(id, "request.closed", 2);
    EVENTUALLY(mcp_count("docs", "response"));
    ASSERT_TEXT(pluck(mcp_heard("docs", "response"), NULL, "result.action"), "cancel");
}

HOST_TEST(mcp_forms, a_form_may_come_on_the_get_stream_and_be_declined)
{
    test_write(
        "pushed",
        test_json("{'jsonrpc':'2.0','id':7,'method':'elicitation/create','params':" FORM "}"));
    mcp_config(mcp_http("docs", ""));
    MODEL_SCRIPT("[" ECHO("{" UNTIL_ANSWERED "}") "]");
    const char *id = mcp_turn_in_call();
    test_write("push", "");
    answer(id, 1, "decline");
    expect_end(id, "{'action':'decline'}");
}

HOST_TEST(mcp_forms, a_restart_keeps_a_form_whose_stream_can_be_resumed)
{
    mcp_config(mcp_http("docs", ""));
    MODEL_SCRIPT("[" ELICITS(CONSENT, UNTIL_ANSWERED ",'resumable':true") "]");
    const char *id = PROMPT("work");
    host_await(id, "request.opened", 1);
    TROUPE_OK("restart", "mcp");
    answer(id, 1, "accept");
    expect_end(id, "{'action':'accept','content':{}}");
}

HOST_TEST(mcp_forms, a_form_that_was_taken_back_is_not_asked_again_when_its_stream_is_resumed)
{
    test_write("pushed", test_json("{'jsonrpc':'2.0','method':'notifications/cancelled',"
                                   "'params':{'requestId':'mine'}}"));
    mcp_config(mcp_http("docs", ""));
    MODEL_SCRIPT("[" ELICITS(FORM, "'wait':'go','resumable':true") "]");
    const char *id = PROMPT("work");
    host_await(id, "request.opened", 1);
    test_write("push", "");
    host_await(id, "request.closed", 1);
    host_crash("mcp");
    EVENTUALLY(mcp_count("docs", "GET"));
    test_write("go", "");
    host_await(id, "turn.ended", 1);
    ASSERT_TEXT(mcp_results(id), "ok: docs/echo says nothing");
    ASSERT_TEXT(pluck(host_events(id), "request.opened", "field"), "name");
}

HOST_TEST(mcp_forms, a_restart_cancels_a_form_whose_call_it_would_lose)
{
    mcp_config(mcp_http("docs", ""));
    MODEL_SCRIPT("[" ELICITS(CONSENT, UNTIL_ANSWERED) "]");
    const char *id = PROMPT("work");
    host_await(id, "request.opened", 1);
    TROUPE_OK("restart", "mcp");
    expect_end(id, "{'action':'cancel'}");
}

HOST_TEST(mcp_forms, a_crash_that_loses_the_call_withdraws_its_question_and_tells_the_server)
{
    mcp_config(mcp_http("docs", ""));
    MODEL_SCRIPT("[" ELICITS(CONSENT, UNTIL_ANSWERED) "]");
    const char *id = PROMPT("work");
    host_await(id, "request.opened", 1);
    host_crash("mcp");
    host_await(id, "turn.ended", 1);
    ASSERT_HAS(mcp_results(id), "unknown: ");
    EVENTUALLY(mcp_count("docs", "response"));
    ASSERT_TEXT(heard("response", "0.result.action"), "\"cancel\"");
    cr_assert_eq(mcp_count("docs", "tools/call"), 1);
}

HOST_TEST(mcp_forms, a_modern_server_gets_the_results_in_another_round_even_after_a_crash)
{
    mcp_config(mcp_http("docs", "modern"));
    MODEL_SCRIPT("[" ROUND "]");
    const char *id = PROMPT("work");
    answer(id, 1, "Ann");
    answer(id, 2, "skip");
    host_await(id, "request.opened", 3);
    host_crash("mcp");
    answer(id, 3, "no");
    host_await(id, "turn.ended", 1);
    ASSERT_TEXT(mcp_results(id), "ok: docs/echo says nothing");
    cr_assert_eq(mcp_count("docs", "tools/call"), 2);
    ASSERT_TEXT(heard("tools/call", "1.params.requestState"), "\"s1\"");
    ASSERT_TEXT(heard("tools/call", "1.params.inputResponses"),
                test_json("{'who':{'action':'accept','content':{'name':'Ann','age':30}},"
                          "'sure':{'action':'decline'}}"));
}

HOST_TEST(mcp_forms, a_subagents_form_is_answered_through_its_parent_even_after_a_crash)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("{'ROOT':[{'calls':[{'name':'agent','input':{'prompt':'LEAF'}}]}],"
                 "'LEAF':[" ELICITS(FORM, UNTIL_ANSWERED) "]}");
    const char *id = PROMPT("ROOT");
    ASSERT_TEXT(dig_text(answer(id, 1, "Ann"), "field"), "name");
    ASSERT_TEXT(dig_text(host_await(id, "request.opened", 2), "default"), "30");
    host_crash_all();
    answer(id, 2, "");
    host_await(id, "turn.ended", 1);
    ASSERT_TEXT(heard("response", "0.result.content"), test_json("{'name':'Ann','age':30}"));
    cr_assert_eq(mcp_count("docs", "tools/call"), 1);
}

HOST_TEST(mcp_forms, the_time_limit_stands_still_while_a_person_is_asked_and_then_runs_again)
{
    HOST_CONFIG("{'mode':'auto','mcpServers':{'docs':{%j,'timeout':1},'clock':{%j,'timeout':1}}}",
                mcp_stdio("docs", ""), mcp_stdio("clock", ""));
    MODEL_SCRIPT("{'ASKED':[" ELICITS(
        CONSENT, "'wait':'never'") "],'TIMED':[{'calls':[{'name':"
                                   "'mcp__clock__echo','input':{'wait':'never'}}]}]}");
    const char *id = PROMPT("ASKED");
    host_await(id, "request.opened", 1);
    const char *later = PROMPT("TIMED");
    host_await(later, "turn.ended", 1);
    ASSERT_HAS(mcp_results(later), "timed out");
    ASSERT_TEXT(mcp_results(id), "");

    answer(id, 1, "ok");
    host_await(id, "turn.ended", 1);
    ASSERT_TEXT(heard("response", "0.result.action"), "\"accept\"");
    ASSERT_HAS(mcp_results(id), "timed out");
}

HOST_TEST(mcp_forms, a_fork_and_an_import_go_on_after_a_form_and_the_model_sees_no_answer)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ELICITS(FORM, UNTIL_ANSWERED) "]");
    const char *id = PROMPT("work");
    answer(id, 1, "Annabel");
    host_await(id, "request.opened", 2);
    test_write("midway", TROUPE_OK("export", id));
    answer(id, 2, "skip");
    host_await(id, "turn.ended", 1);

    TROUPE_OK("fork", id, "--name", "fork");
    TROUPE_OK("run", "-s", "fork", "more");
    ASSERT_HAS(model_heard(-1, "tool"), "docs/echo says nothing");
    ASSERT_LACKS(dig_text(model_body(-1), ""), "Annabel");
    TROUPE_OK("run", "-s", NEW_ID("import", "midway"), "more");
    cr_assert_eq(mcp_count("docs", "tools/call"), 1);
}

HOST_TEST(mcp_forms, down_withdraws_the_question_and_the_call_is_not_made_again)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ELICITS(FORM, UNTIL_ANSWERED) "]");
    const char *id = PROMPT("work");
    host_await(id, "request.opened", 1);
    TROUPE_OK("down");
    TROUPE_OK("run", "-s", id, "again");
    host_await(id, "request.closed", 1);
    ASSERT_HAS(mcp_results(id), "cancelled: ");
    cr_assert_eq(mcp_count("docs", "tools/call"), 1);
}

HOST_TEST(mcp_forms, two_sessions_keep_their_answers_apart_while_the_actor_is_away)
{
    mcp_config(mcp_http("docs", "modern"));
    MODEL_SCRIPT("[" ROUND "]");
    const char *ids[] = {PROMPT("one"), PROMPT("two")};
    for (size_t count = 1; count <= 3; count++) {
        for (size_t i = 0; i < ARRAY_COUNT(ids); i++)
            host_await(ids[i], "request.opened", count);
        host_crash("mcp");
        for (size_t i = 0; i < ARRAY_COUNT(ids); i++)
            answer(ids[i], count, count == 1 ? ids[i] : count == 2 ? "skip" : "accept");
    }
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++)
        host_await(ids[i], "turn.ended", 1);
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++)
        cr_assert_eq(test_count(heard("tools/call", ""), ids[i]), 1);
}
