#include "tests/unit/model/talk.h"

static void begin(void)
{
    talk_begin(API_ANTHROPIC);
}

TestSuite(messages, .timeout = 30, .init = begin, .fini = talk_end);

#define START(index, block)                                                                        \
    "{'type':'content_block_start','index':" #index ",'content_block':" block "}"
#define DELTA(index, type, member)                                                                 \
    "{'type':'content_block_delta','index':" #index ",'delta':{'type':'" type "_delta'," member "}}"
#define TEXT(index, text)                                                                          \
    START(index, "{'type':'text','text':''}"), DELTA(index, "text", "'text':'" text "'")
#define THINK(index, text)                                                                         \
    START(index, "{'type':'thinking','thinking':'','signature':''}"),                              \
        DELTA(index, "thinking", "'thinking':'" text "'")
#define SIGN(index, text) DELTA(index, "signature", "'signature':'" text "'")
#define USE(index, id, input)                                                                      \
    START(index, "{'type':'tool_use','id':'" id "','name':'read','input':" input "}")
#define STOP(reason)                                                                               \
    "{'type':'message_delta','delta':{'stop_reason':'" reason "'}}", "{'type':'message_stop'}"

Test(messages, blocks_go_back_unchanged_and_in_their_order)
{
    STREAM(THINK(0, "a\\u0000b"), SIGN(0, "S"), SIGN(0, "1"), TEXT(1, "One"),
           START(2, "{'type':'redacted_thinking','data':'R'}"), USE(3, "x", "{}"), THINK(4, ""),
           SIGN(4, "S2"), TEXT(5, " "), TEXT(6, "Two"), STOP("tool_use"));
    ASSERT_TEXT(talk.thought, "a\uFFFDb");
    talk_finish(RESULT_OK, "text");
    talk_restart();
    ASSERT_JSON(parse_json(talk_peek()), "messages.1.content",
                "[{'type':'thinking','thinking':'a\\u0000b','signature':'S1'},"
                "{'type':'text','text':'One'},{'type':'redacted_thinking','data':'R'},"
                "{'type':'tool_use','id':'x','name':'read','input':{}},"
                "{'type':'thinking','thinking':'','signature':'S2'},{'type':'text','text':'Two'}]");
}

Test(messages, input_that_is_given_whole_and_then_streamed_counts_once)
{
    STREAM(USE(0, "x", "{'path':'a'}"), DELTA(0, "input_json", "'partial_json':'{`path`:'"),
           DELTA(0, "input_json", "'partial_json':'`a`}'"), STOP("tool_use"));
    ASSERT_TEXT(CALLED("input.path"), "a");
}

Test(messages, a_reply_that_starts_over_is_a_failed_try)
{
    STREAM(USE(0, "x", "{}"), "{'type':'message_start'}", USE(0, "x", "{}"), STOP("tool_use"));
    ASSERT_FAILS(true, "message_start");
}

Test(messages, thinking_that_is_unsigned_or_comes_last_is_left_out)
{
    STREAM(THINK(0, "Unsigned"), TEXT(1, "One"), THINK(2, "Last"), SIGN(2, "S"),
           STOP("max_tokens"));
    talk_prompt("more");
    ASSERT_JSON(talk_request(), "messages.1.content", "[{'type':'text','text':'One'}]");
}

Test(messages, calls_with_one_index_or_no_id_stay_apart_whatever_the_reason)
{
    STREAM(USE(0, "x", "{}"), DELTA(0, "input_json", "'partial_json':'{`path`:`a`}'"),
           USE(0, "", "{}"), DELTA(0, "input_json", "'partial_json':'{`path`:`b`}'"),
           USE(0, "x", "{'path':'c'}"), START(1, "{'type':'from_the_future'}"), STOP("end_turn"));
    ASSERT_TEXT(CALLED("input.path"), "a b c");
    talk_finish(RESULT_OK, "text");
    ANSWER("{'text':'Done','reason':'tool_use'}");
    ASSERT_TEXT(pluck(talk.events, NULL, "type"), "message.ended");
}

Test(messages, later_counts_replace_earlier_ones_and_cache_writes_have_their_price)
{
    talk.settings.price = (price_t){{true, 4}, {true, 20}, {true, 1}, {true, 5}};
    STREAM("{'type':'message_start','message':{'usage':{'input_tokens':1,'output_tokens':1,"
           "'cache_read_input_tokens':2000,'cache_creation_input_tokens':400}}}",
           "{'type':'message_delta','usage':{'input_tokens':100,'output_tokens':30,"
           "'cache_read_input_tokens':null}}",
           STOP("end_turn"));
    ASSERT_TEXT(ENDED("usage"),
                talk_json("{'input':2500,'output':30,'cached':2000,'cache_write':400}"));
    ASSERT_TEXT(ENDED("cost"), "0.005");
}

Test(messages, each_version_of_claude_is_asked_to_think_in_its_own_way)
{
    static const char *const cases[][2] = {
        {"test/claude-3-haiku-20240307", "null"},
        {"test/claude-3-5-haiku-latest", "null"},
        {"test/claude-3-7-sonnet-20250219", "enabled"},
        {"test/claude-sonnet-4-20250514", "enabled"},
        {"test/claude-haiku-4-5-20251001", "enabled"},
        {"test/anthropic/claude-opus-4.7", "adaptive"},
        {"test/claude-sonnet-4-6", "adaptive"},
        {"test/claude-sonnet-5", "adaptive"},
        {"test/claude-fable-5-1", "adaptive"},
        {"test/glm-5", "null"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        talk.settings.model = cases[i][0];
        cr_assert_str_eq(dig_text(talk_request(), "thinking.type"), cases[i][1], "%s", cases[i][0]);
    }
    talk.settings.model = "test/claude-haiku-4-5";
    talk.settings.output_max = 4000;
    ASSERT_JSON(talk_request(), "max_tokens", "4000");
    ASSERT_JSON(talk_request(), "thinking.budget_tokens", "2000");
    talk.settings.output_max = 2000;
    ASSERT_JSON(talk_request(), "thinking", "null");
}

Test(messages, the_system_prompt_and_the_conversation_are_marked_for_the_cache)
{
    ASSERT_JSON(talk_request(), "cache_control.type", "ephemeral");
    ASSERT_JSON(talk_request(), "system.0.cache_control.type", "ephemeral");
}
