#include "tests/unit/model/talk.h"

static void begin(void)
{
    talk_begin(API_RESPONSES);
}

TestSuite(responses, .timeout = 30, .init = begin, .fini = talk_end);

#define EVENT(type, members) "{'type':'response." type "','output_index':0," members "}"
#define ADDED(item) EVENT("output_item.added", "'item':" item)
#define DONE(item) EVENT("output_item.done", "'item':" item)
#define COMPLETED "{'type':'response.completed'}"
#define CONTENT                                                                                    \
    "'type':'message','role':'assistant','content':[{'type':'output_text','text':'Hi','"           \
    "annotations':[]}]"
#define MESSAGE "{'id':'msg_1','phase':'commentary'," CONTENT "}"
#define CALL(id, path)                                                                             \
    "{'id':'fc_1','type':'function_call','call_id':'" id                                           \
    "','name':'read','arguments':'{`path`:`" path "`}'}"

Test(responses, finished_items_go_back_whole_and_in_order_f7)
{
#define REASONING "{'type':'reasoning','id':'rs_1','summary':[],'encrypted_content':'WHOLE'}"
    STREAM(ADDED("{'type':'reasoning','id':'rs_1','encrypted_content':'PART'}"),
           EVENT("reasoning_summary_part.added", "'summary_index':0"),
           EVENT("reasoning_summary_text.delta", "'delta':'One'"),
           EVENT("reasoning_summary_part.added", "'summary_index':1"),
           EVENT("reasoning_summary_text.delta", "'delta':'Two'"), DONE(REASONING), ADDED(MESSAGE),
           EVENT("output_text.delta", "'delta':'Hi'"), DONE(MESSAGE), ADDED(CALL("x", "a")),
           DONE(CALL("x", "a")), COMPLETED);
    ASSERT_TEXT(talk.thought, "One\n\nTwo");
    talk_finish(RESULT_OK, "text");
    talk_restart();
    ASSERT_JSON(parse_json(talk_peek()), "input",
                "[{'role':'user','content':'go'}," REASONING "," MESSAGE "," CALL(
                    "x", "a") ",{'type':'function_call_output','call_id':'x','output':'text'}]");
}

Test(responses, reasoning_that_is_not_encrypted_is_left_out_with_the_ids_that_need_it_f7)
{
    STREAM(DONE("{'type':'reasoning','id':'rs_1','summary':[]}"), DONE(MESSAGE), COMPLETED);
    talk_prompt("more");
    ASSERT_JSON(talk_request(), "input.1", "{'phase':'commentary'," CONTENT "}");
}

Test(responses, a_server_may_skip_deltas_or_items_and_number_them_all_alike_f9)
{
    static const char *const streams[][6] = {
        {DONE(MESSAGE), DONE(CALL("x", "a")), DONE(CALL("", "b")), COMPLETED},
        {EVENT("output_text.delta", "'delta':'Hi'"), DONE(MESSAGE), DONE(CALL("x", "a")),
         DONE(CALL("x", "b")), COMPLETED},
        {EVENT("completed",
               "'response':{'output':[" MESSAGE "," CALL("x", "a") "," CALL("y", "b") "]}")},
    };
    for (size_t i = 0; i < ARRAY_COUNT(streams); i++) {
        talk_stream(talk_sse(streams[i]));
        ASSERT_TEXT(talk.text, "Hi");
        ASSERT_TEXT(CALLED("input.path"), "a b");
        talk_finish(RESULT_OK, "text");
    }
    talk_request();
}

#define BARE(id) "{'type':'function_call','call_id':'" id "','name':'read','arguments':''}"
#define OUTPUT(items) EVENT("completed", "'response':{'output':[" items "]}")
#define HI EVENT("output_text.delta", "'delta':'Hi'")

Test(responses, each_call_is_taken_once_with_its_own_arguments_however_it_is_told_f9)
{
    static const char *const streams[][8] = {
        {HI, ADDED(BARE("x")), ADDED(BARE("y")), DONE(CALL("x", "a")), DONE(CALL("y", "b")),
         COMPLETED},
        {HI, DONE(CALL("x", "a")), DONE(CALL("x", "a")), DONE(CALL("y", "b")), COMPLETED},
        {HI, ADDED(CALL("x", "a")), ADDED(BARE("y")),
         EVENT("function_call_arguments.done", "'arguments':'{`path`:`b`}'"), COMPLETED},
        {ADDED(MESSAGE), ADDED(BARE("x")), DONE(MESSAGE), DONE(CALL("x", "a")),
         DONE(CALL("y", "b")), COMPLETED},
        {HI, OUTPUT(MESSAGE "," CALL("x", "a") "," CALL("y", "b"))},
        {ADDED("{'type':'reasoning'}"), ADDED(BARE("x")),
         OUTPUT(MESSAGE "," CALL("x", "a") "," CALL("y", "b"))},
        {HI, DONE(CALL("x", "a")), DONE(CALL("y", "b")),
         OUTPUT(MESSAGE "," CALL("new", "a") "," CALL("ids", "b"))},
    };
    for (size_t i = 0; i < ARRAY_COUNT(streams); i++) {
        talk_stream(talk_sse(streams[i]));
        ASSERT_TEXT(talk.text, "Hi");
        ASSERT_TEXT(CALLED("input.path"), "a b");
        ASSERT_TEXT(CALLED("model_id"), "x y");
        talk_finish(RESULT_OK, "text");
    }
    talk_request();
}

Test(responses, the_status_of_a_completed_one_counts_f14)
{
    STREAM(HI, EVENT("completed", "'response':{'status':'failed','error':{'message':'boom'}}"));
    ASSERT_FAILS(true, "boom");

    STREAM(HI, EVENT("completed", "'response':{'status':'incomplete'}"));
    ASSERT_TEXT(ENDED("finish"), "length");
}

Test(responses, a_refusal_that_comes_only_in_its_item_is_shown)
{
    STREAM(DONE("{'type':'message','content':[{'type':'refusal','refusal':'No'}]}"), COMPLETED);
    ASSERT_TEXT(talk.text, "No");
    ASSERT_TEXT(ENDED("finish"), "refusal");
}

Test(responses, only_a_model_that_reasons_is_asked_to)
{
    static const char *const cases[][2] = {
        {"test/gpt-5.6", "1 medium"},      {"test/o3", "1 medium"},
        {"test/openai/gpt-6", "1 medium"}, {"test/gpt-5-pro", "1 high"},
        {"test/gpt-4.1", "0 null"},        {"test/gpt-5-chat-latest", "0 null"},
        {"test/my-deployment", "1 null"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        talk.settings.model = cases[i][0];
        json_object *request = talk_request();
        ASSERT_TEXT(FORMAT("%zu %s", json_count(dig(request, "include")),
                           dig_text(request, "reasoning.effort")),
                    cases[i][1]);
    }
}

Test(responses, nothing_is_stored_and_optional_parameters_stay_optional)
{
    json_object *request = talk_request();
    ASSERT_JSON(request, "store", "false");
    ASSERT_JSON(request, "tools.0.strict", "false");
    ASSERT_JSON(request, "prompt_cache_key", "session1");
    ASSERT_JSON(request, "instructions", "Be brief.");
}
