/* The ways in which servers that imitate Chat Completions differ from it. */
#include "tests/unit/model/talk.h"

static void begin(void)
{
    talk_begin(API_CHAT);
}

TestSuite(chat, .timeout = 30, .init = begin, .fini = talk_end);

#define DELTA(members) "{'choices':[{'delta':{" members "}}]}"
#define FINISH(reason) "{'choices':[{'delta':{},'finish_reason':'" reason "'}]}"
#define CALL(keys, function) DELTA("'tool_calls':[{" keys "'function':{" function "}}]")
#define READ(path) "'name':'read','arguments':'{`path`:`" path "`}'"
#define OPEN "'name':'read','arguments':'{`path`:'"
#define MORE(text) "'arguments':'" text "'"

Test(chat, calls_are_told_apart_however_they_are_labelled_f9)
{
    static const char *const streams[][6] = {
        {CALL("'index':0,'id':'x',", READ("a")), CALL("'index':0,'id':'y',", READ("b"))},
        {CALL("'id':'x',", READ("a")), CALL("'id':'y',", READ("b"))},
        {CALL("'index':0,", READ("a")), CALL("'index':1,", READ("b"))},
        {CALL("'index':0,", READ("a")), CALL("'index':0,", READ("b"))},
        {CALL("", READ("a")), CALL("", "'name':'read'"), CALL("", MORE("{`path`:`b`}"))},
        {CALL("", READ("a")), CALL("'id':'y',", READ("b"))},
        {CALL("'id':'x',", READ("a")), CALL("", READ("b"))},
        {CALL("'id':'x',", READ("a")), CALL("'id':'x',", READ("b"))},
        {CALL("'index':0,'id':'x',", OPEN), CALL("'index':1,'id':'y',", OPEN),
         CALL("'index':0,'id':'',", MORE("`a`}")), CALL("'index':1,", MORE("`b`}"))},
        {CALL("'index':0,'id':'x',", OPEN), CALL("'index':0,'id':'y',", OPEN),
         CALL("'index':0,'id':'x',", MORE("`a`}")), CALL("'index':0,", MORE("`b`}"))},
        {CALL("'id':'x',", OPEN), CALL("", MORE("`a`}")), CALL("'id':'y',", OPEN),
         CALL("'id':'y',", "'name':'read'," MORE("`b`}")), CALL("'id':'y',", "'name':'read'")},
        {CALL("'id':'x',", READ("a")), CALL("'id':'x',", READ("a")), CALL("'id':'y',", READ("b"))},
        {CALL("'index':0,", "'name':'read','arguments':{'path':'a'}"),
         CALL("'index':1,", READ("b"))},
    };
    for (size_t i = 0; i < ARRAY_COUNT(streams); i++) {
        talk_stream(FORMAT("%s%s", talk_sse(streams[i]), SSE("[DONE]")));
        cr_assert_str_eq(CALLED("input.path"), "a b", "stream %zu: %s", i, CALLED(""));
        ASSERT_TEXT(CALLED("name"), "read read");
        talk_finish(RESULT_OK, "text");
    }
    talk_request();
}

Test(chat, braces_inside_arguments_start_no_call_f9)
{
    STREAM(CALL("", "'name':'write'," MORE("{`a`:`}\\\\`}")),
           CALL("", "'name':'write'," MORE("{`}")), "[DONE]");
    ASSERT_TEXT(CALLED("input.a"), "}\"}{");
}

Test(chat, a_missing_id_is_made_up_once_and_a_missing_name_is_a_fault_f9)
{
    STREAM(CALL("'index':0,", READ("a")), CALL("'index':1,", MORE("{}")), "[DONE]");
    ASSERT_HAS(dig_text(talk.events, "2.fault"), "names no tool");
    talk_finish(RESULT_OK, "text");
    const char *ids = pluck(dig(talk_request(), "messages.2.tool_calls"), NULL, "id");
    talk_restart();
    ASSERT_TEXT(pluck(dig(talk_request(), "messages.2.tool_calls"), NULL, "id"), ids);
}

Test(chat, the_content_decides_whatever_the_finish_reason_f10)
{
    static const char *const endings[][3] = {
        {FINISH("stop"), "[DONE]"}, {"[DONE]"}, {FINISH("stop")}};
    for (size_t i = 0; i < ARRAY_COUNT(endings); i++) {
        talk_stream(FORMAT("%s%s", SSE(CALL("", READ("a"))), talk_sse(endings[i])));
        ASSERT_TEXT(CALLED("fault"), "null");
        talk_finish(RESULT_OK, "text");
    }
    STREAM(DELTA("'content':'Done','tool_calls':[]"), FINISH("tool_calls"), "[DONE]");
    ASSERT_TEXT(pluck(talk.events, NULL, "type"), "message.ended");
    talk_prompt("more");
    ASSERT_JSON(talk_request(), "messages.-2", "{'role':'assistant','content':'Done'}");
}

Test(chat, a_finish_that_is_an_error_or_blank_is_no_answer_f14)
{
    STREAM(DELTA("'content':'Half'"), FINISH("error"), "[DONE]");
    ASSERT_FAILS(true, "failed");
    STREAM(DELTA("'content':'Half'"), FINISH(""));
    ASSERT_FAILS(true, "cut off");
    STREAM(DELTA("'content':'Half'"), "{'choices':[{'delta':{'content':'lost", "[DONE]");
    ASSERT_FAILS(true, "cannot be read");
}

Test(chat, reasoning_goes_back_under_the_name_it_came_with_f7)
{
    STREAM(DELTA("'reasoning':'Hm','reasoning_content':null"), DELTA("'reasoning':'m'"),
           DELTA("'content':'Hi'"), "[DONE]");
    ASSERT_LACKS(ENDED("replay"), "Hmm");
    talk_prompt("more");
    ASSERT_JSON(talk_request(), "messages.2",
                "{'role':'assistant','content':'Hi','reasoning':'Hmm'}");

    talk.settings.model = "test/deepseek-v4";
    ASSERT_JSON(talk_request(), "messages.2",
                "{'role':'assistant','content':'Hi','reasoning_content':''}");
}

Test(chat, openrouters_reasoning_details_go_back_whole_f7)
{
#define DETAIL(members) "'reasoning_details':[{'type':'reasoning.text','index':0," members "}]"
    STREAM(DELTA("'reasoning':'Hm'," DETAIL("'text':'Hm','format':'f'")),
           DELTA(DETAIL("'text':'m'")), DELTA(DETAIL("'signature':'S'")),
           CALL("'id':'x',", READ("a")),
           DELTA("'reasoning_details':[{'type':'reasoning.encrypted','id':'x','data':'E'}]"),
           "[DONE]");
    ASSERT_TEXT(talk.thought, "Hmm");
    talk_finish(RESULT_OK, "text");
    ASSERT_JSON(talk_request(), "messages.2.reasoning_details",
                "[{'type':'reasoning.text','index':0,'text':'Hmm','format':'f','signature':'S'},"
                "{'type':'reasoning.encrypted','id':'x','data':'E'}]");
    ASSERT_JSON(talk_request(), "messages.2.reasoning", "null");
}

Test(chat, geminis_signature_goes_back_on_its_call_f7)
{
    STREAM(CALL("'id':'x',", READ("a")), CALL("'extra_content':{'google':'S'},", ""),
           CALL("'id':'y',", READ("b")), FINISH("stop"), "[DONE]");
    talk_finish(RESULT_OK, "text");
    json_object *calls = dig(talk_request(), "messages.2.tool_calls");
    ASSERT_TEXT(pluck(calls, NULL, "extra_content.google"), "S null");
}

Test(chat, a_refusal_and_content_in_parts_are_text)
{
    STREAM(DELTA("'content':[{'type':'text','text':'Well, '}]"), DELTA("'refusal':'no.'"),
           FINISH("stop"), "[DONE]");
    ASSERT_TEXT(talk.text, "Well, no.");
    ASSERT_TEXT(ENDED("finish"), "refusal");
}

Test(chat, only_servers_that_take_them_get_hints_for_the_cache)
{
    talk.settings.model = "local/anthropic/claude-opus-4.8";
    cr_assert(!dig(talk_request(), "cache_control") && !dig(talk_request(), "prompt_cache_key"));
    talk.settings.model = "openrouter/anthropic/claude-opus-4.8";
    ASSERT_JSON(talk_request(), "cache_control.type", "ephemeral");
    talk.settings.model = "openrouter/qwen/qwen3";
    cr_assert_null(dig(talk_request(), "cache_control"));
}
