/* What is made of a stream beyond its text and calls: thoughts, refusals, overflows and cost. */
#include "actors/executor/model/think.h"
#include "proto/base/text.h"
#include "tests/unit/model/talk.h"

TestSuite(reply, .timeout = 30, .fini = talk_end);

#define CHOICE(members) "{'choices':[{" members "}]}"
#define STOP CHOICE("'delta':{'content':'ok'},'finish_reason':'stop'")
#define USAGE(members) "{'choices':[],'usage':{" members "}}"

Test(reply, a_leading_think_block_is_a_thought_and_is_not_sent_back)
{
    EACH_API (api) {
        ANSWER("{'chunks':['\\n<th','ink>a <b</thi','nk>\\n\\n','Say <think>']}");
        ASSERT_TEXT(talk.thought, "a <b");
        ASSERT_TEXT(talk.text, "Say <think>");
        talk_prompt("more");
        ANSWER("{'text':'<think>never closed</th'}");
        ASSERT_LACKS(wire.body, "a <b");
        ASSERT_TEXT(talk.thought, "never closed</th");
        ASSERT_TEXT(talk.text, "");
        talk_prompt("more");
        ANSWER("{'text':' <thin','bash':'true'}");
        ASSERT_TEXT(talk.text, " <thin");
    }
}

/* The thought, a bar and the text, worked out from the whole reply. */
static const char *parted(const char *whole)
{
    const char *start = whole + strspn(whole, " \n");
    if (!text_starts(start, "<think>"))
        return FORMAT("|%s", whole);
    start += strlen("<think>");
    const char *end = strstr(start, "</think>");
    if (!end)
        return FORMAT("%s|", start);
    const char *rest = end + strlen("</think>");
    return FORMAT("%.*s|%s", (int)(end - start), start, rest + strspn(rest, " \n"));
}

Test(reply, think_blocks_are_found_however_the_text_is_split)
{
    static const char *const parts[] = {"<think>", "<think>", "</think>", "<",  "</",
                                        "<thi",    "nk>",     " ",        "\n", "é"};
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        buf_t whole = {0};
        for (uint64_t left = test_random(&seed, 9); left > 0; left--)
            buf_puts(&whole, parts[test_random(&seed, ARRAY_COUNT(parts))]);
        think_t think = {0};
        buf_t thought = {0};
        buf_t text = {0};
        for (size_t at = 0, size; at < whole.size; at += size) {
            size = test_random(&seed, whole.size - at + 1);
            think_split(&think, (bytes_t){whole.data + at, size}, &thought, &text);
        }
        think_flush(&think, &thought, &text);
        buf_printf(&thought, "|%s", buf_finish(&text, test_arena()));
        ASSERT_TEXT(buf_finish(&thought, test_arena()), parted(buf_finish(&whole, test_arena())));
    }
}

Test(reply, mistrals_thinking_parts_are_a_thought)
{
    talk_begin(API_CHAT);
    STREAM(
        CHOICE("'delta':{'content':[{'type':'thinking','thinking':[{'type':'text','text':'hm'}]},"
               "{'type':'text','text':'so '}]}"),
        STOP);
    ASSERT_TEXT(talk.thought, "hm");
    ASSERT_TEXT(talk.text, "so ok");
}

Test(reply, a_refusal_has_the_providers_explanation_without_the_key)
{
    EACH_API (api) {
        ANSWER("{'refusal':'Not with " TALK_KEY "'}");
        ASSERT_TEXT(ENDED("finish"), "refusal");
        ASSERT_TEXT(talk.end.refusal, api == API_ANTHROPIC ? "Not with [redacted] (category: cyber)"
                                                           : "Not with [redacted]");
        talk_prompt("more");
        ANSWER("{'reason':%s}", api == API_ANTHROPIC ? "refusal" : "content_filter");
        ASSERT_TEXT(talk.end.refusal,
                    api == API_ANTHROPIC ? "" : "the provider's content filter stopped the reply");
        talk_prompt("more");
        ANSWER("'fine'");
        cr_assert_null(talk.end.refusal);
    }
}

Test(reply, one_that_fills_the_context_is_an_overflow)
{
    talk_begin(API_ANTHROPIC);
    ANSWER("{'text':'half','reason':'model_context_window_exceeded'}");
    cr_assert(talk.end.overflow && talk.end.failure);
    talk_begin(API_CHAT);
    ANSWER("{'text':'half','reason':'model_length'}");
    cr_assert(talk.end.overflow && talk.end.failure);
}

Test(reply, one_that_gemini_could_not_parse_is_marked)
{
    static const char *const ends[] = {
        CHOICE("'finish_reason':'stop','native_finish_reason':'MALFORMED_RESPONSE'"),
        CHOICE("'finish_reason':'error','native_finish_reason':'MALFORMED_FUNCTION_CALL'"),
        CHOICE("'finish_reason':'function_call_filter: MALFORMED_FUNCTION_CALL'"),
    };
    for (size_t i = 0; i < ARRAY_COUNT(ends); i++) {
        talk_begin(API_CHAT);
        STREAM(CHOICE("'delta':{'content':'I will run it.'}"), ends[i]);
        cr_assert(talk.end.malformed && !talk.end.failure, "case %zu", i);
    }
}

Test(reply, reasoning_that_only_the_closing_event_has_goes_back_with_its_ids)
{
#define REASONING "{'type':'reasoning','id':'rs_1','summary':[]"
#define CALL "{'type':'function_call','id':'fc_1','call_id':'c','name':'read','arguments':'{}'}"
    talk_begin(API_RESPONSES);
    STREAM("{'type':'response.output_item.done','output_index':0,'item':" REASONING "}}",
           "{'type':'response.output_item.done','output_index':1,'item':" CALL "}",
           "{'type':'response.completed','response':{'status':'completed','output':[" REASONING
           ",'encrypted_content':'SEALED'}," CALL "]}}");
    talk_finish(RESULT_OK, "fine");
    json_object *input = dig(parse_json(talk_peek()), "input");
    ASSERT_TEXT(pluck(input, NULL, "id"), "null rs_1 fc_1 null");
    ASSERT_TEXT(dig_text(input, "1.encrypted_content"), "SEALED");
}

Test(reply, cost_uses_all_that_the_usage_says)
{
    static const struct {
        bool is_priced;
        const char *usage, *cost;
    } cases[] = {
        {false, USAGE("'prompt_tokens':10,'cost':0.25"), "0.25"},
        {false, USAGE("'prompt_tokens':10,'cost':-1"), "null"},
        {true, USAGE("'prompt_tokens':10,'cost':0.25"), "0.25"},
        {true, USAGE("'cost':0.25,'cost_details':{'upstream_inference_cost':0.25}"), "0.25"},
        {true, USAGE("'cost':0.25,'is_byok':true,'cost_details':{'upstream_inference_cost':0.5}"),
         "0.75"},
        {true, USAGE("'prompt_tokens':250000,'cost':0"), "0.5"},
        {true, USAGE("'prompt_tokens':250000,'completion_tokens':9,'total_tokens':275000"), "0.75"},
        {true, USAGE("'prompt_tokens':300000,'completion_tokens':20000"), "1.5"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        talk_begin(API_CHAT);
        if (cases[i].is_priced)
            talk.settings.price = (price_t){.input = {true, 2}, .output = {true, 10}};
        talk.settings.terms = (model_terms_t){
            .long_from = 250000, .long_price = {.input = {true, 4}, .output = {true, 15}}};
        STREAM(STOP, cases[i].usage);
        cr_assert_str_eq(ENDED("cost"), cases[i].cost, "case %zu: %s", i, ENDED("cost"));
    }
}

Test(reply, a_write_to_the_one_hour_cache_costs_twice_the_input)
{
    talk_begin(API_ANTHROPIC);
    talk.settings.price = (price_t){{true, 4}, {true, 20}, {true, 1}, {true, 5}};
    STREAM("{'type':'message_start','message':{'usage':{'cache_creation_input_tokens':350000,"
           "'cache_creation':{'ephemeral_1h_input_tokens':250000}}}}",
           "{'type':'message_stop'}");
    ASSERT_TEXT(ENDED("cost"), "2.5");
}
