/* The scripted model, as libcurl sees it. Other tests trust it to refuse what a real API would. */
#include "tests/support/model.h"

#include <curl/curl.h>

TestSuite(mock, .timeout = 60);

#define CHAT "/v1/chat/completions"
#define MESSAGES "/v1/messages"
#define RESPONSES "/v1/responses"
#define HI "{'role':'user','content':'hi'}"

typedef struct {
    long status;
    CURLcode result;
    const char *body;
    size_t piece_count;
} answer_t;

static CURL *curl;
static buf_t received;
static size_t piece_count;
static const char *key_header = "Authorization: Bearer k";

static size_t receive(char *data, size_t unit, size_t size, void *context)
{
    (void)unit, (void)context;
    buf_add(&received, data, size);
    piece_count++;
    if (strstr(received.data, "open the gate"))
        test_write("gate", "");
    return strstr(received.data, "hang up") ? 0 : size;
}

/* `members` is JSON, for a body that also has what every request needs. */
static answer_t post(const char *path, const char *members)
{
    if (!curl)
        curl = arena_adopt(test_arena(), curl_easy_init(), curl_easy_cleanup);
    struct curl_slist *headers = curl_slist_append(NULL, key_header);
    headers = curl_slist_append(headers, "x-api-key: k");
    headers = curl_slist_append(headers, "anthropic-version: 2023-06-01");
    curl_easy_setopt(curl, CURLOPT_URL, model_url(path));
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                     test_json("{'model':'m','stream':true,'max_tokens':9,%j}", members));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    piece_count = 0;
    answer_t answer = {.result = curl_easy_perform(curl)};
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &answer.status);
    curl_slist_free_all(headers);
    answer.body = buf_finish(&received, test_arena());
    answer.piece_count = piece_count;
    return answer;
}

#define POST(path, ...) post(path, test_json(__VA_ARGS__))

static json_object *events_of(answer_t answer)
{
    cr_assert_eq(answer.status, 200, "%s", answer.body);
    buf_t lines = {0};
    for (const char *at = answer.body; (at = strstr(at, "data: {")); at++)
        buf_add(&lines, at + strlen("data: "), strcspn(at, "\n") - strlen("data:"));
    return parse_lines(buf_finish(&lines, test_arena()));
}

Test(mock, chooses_by_the_first_prompt_and_the_turn_over_one_connection)
{
    MODEL_SCRIPT("{'other':['no'], 'hi':['first', 'second']}");
    const char *reply = "{'role':'assistant','content':'x'}," HI;

    ASSERT_HAS(POST(CHAT, "'messages':[" HI "]").body, "first");
    ASSERT_HAS(POST(CHAT, "'messages':[" HI "]").body, "first");
    ASSERT_HAS(POST(CHAT, "'messages':[" HI ",%j]", test_json(reply)).body, "second");
    ASSERT_HAS(POST(CHAT, "'messages':[{'role':'user','content':'?'}]").body, "done");
    MODEL_SCRIPT("['changed']");
    ASSERT_HAS(POST(CHAT, "'messages':[" HI "]").body, "changed");

    ASSERT_TEXT(pluck(model_requests(), NULL, "connection"), "1 1 1 1 1");
    ASSERT_TEXT(model_heard(2, "user"), "hi|hi");
}

Test(mock, gives_each_attempt_its_fault_and_then_stays_with_the_last)
{
    MODEL_SCRIPT("[[{'status':429}, {'raw':['a',255,'bcd'],'cut':3}, {'text':'ok','split':1}]]");

    cr_assert_eq(POST(CHAT, "'messages':[" HI "]").status, 429);
    answer_t cut = POST(CHAT, "'messages':[" HI "]");
    cr_assert_eq(cut.result, CURLE_PARTIAL_FILE);
    ASSERT_TEXT(cut.body, "a\377b");
    for (int i = 0; i < 2; i++) {
        answer_t whole = POST(CHAT, "'messages':[" HI "]");
        ASSERT_HAS(whole.body, "[DONE]");
        cr_assert_eq(whole.piece_count, strlen(whole.body));
    }
    cr_assert_eq(model_abandoned_count(), 0);
}

Test(mock, waits_for_a_file_and_notes_a_client_that_gives_up)
{
    MODEL_SCRIPT(
        "[{'chunks':['open the gate',{'wait':'gate'},'hang up',{'wait':'never'},'late']}]");

    answer_t answer = POST(CHAT, "'messages':[" HI "]");

    ASSERT_HAS(answer.body, "hang up");
    ASSERT_LACKS(answer.body, "late");
    EVENTUALLY(model_abandoned_count() == 1);
}

Test(mock, takes_signed_thinking_back_only_after_the_prefix_that_it_followed)
{
    MODEL_SCRIPT("[{'thinking':'hm','text':'Hi'}]");
    json_object *events = events_of(POST(MESSAGES, "'system':'S','messages':[" HI "]"));
    const char *signature =
        dig_text(where(events, "delta.type", "signature_delta"), "0.delta.signature");
    const char *again = "'system':%s,'messages':[" HI ",{'role':'assistant','content':["
                        "{'type':'thinking','thinking':%s,'signature':%s},"
                        "{'type':'text','text':'Hi'}]}," HI "]";

    cr_assert_eq(POST(MESSAGES, again, "S", "hm", signature).status, 200);
    ASSERT_HAS(POST(MESSAGES, again, "T", "hm", signature).body,
               "bound to a different conversation");
    ASSERT_HAS(POST(MESSAGES, again, "S", "ha", signature).body, "invalid signature");
}

Test(mock, takes_its_own_responses_items_back_as_one_turn)
{
    MODEL_SCRIPT("[{'thinking':'hm','chunks':['H','i'],'bash':'ls'}, 'second']");
    json_object *events = events_of(POST(RESPONSES, "'input':[" HI "]"));
    json_object *output = dig(events, "-1.response.output");
    ASSERT_TEXT(pluck(output, NULL, "type"), "reasoning message function_call");
    ASSERT_TEXT(dig_text(output, "1.content.0.text"), "Hi");

    ASSERT_HAS(POST(RESPONSES,
                    "'input':[" HI ",%j,{'type':'function_call_output','call_id':%s,'output':''}]",
                    pluck_joined(output, NULL, "", ","), dig_text(output, "2.call_id"))
                   .body,
               "second");
    ASSERT_HAS(POST(RESPONSES, "'input':[" HI ",%o," HI "]", dig(output, "0")).body,
               "required following item");
}

#define CALL(arguments)                                                                            \
    "{'role':'assistant','tool_calls':[{'id':'c','function':{'name':'ls','arguments':'" arguments  \
    "'}}]}"
#define RESULT "{'role':'tool','tool_call_id':'c','content':'x'}"
#define USE "{'role':'assistant','content':[{'type':'tool_use','id':'c','name':'ls','input':{}}]}"
#define TOOL(name) "{'function':{'name':'" name "','parameters':{'type':'object'}}}"

Test(mock, refuses_and_records_what_a_real_api_refuses)
{
    static const char *const cases[][3] = {
        {CHAT, "'messages':[" HI "," CALL("{}") "]", "without a result"},
        {CHAT, "'messages':[" HI "," CALL("{}") "," HI "," RESULT "]", "without a result"},
        {CHAT, "'messages':[" HI "," RESULT "]", "answers no open"},
        {CHAT, "'messages':[" HI "," CALL("{") "," RESULT "]", "not a JSON object"},
        {CHAT, "'messages':[" HI "," CALL("{}") "," RESULT "," CALL("{}") "," RESULT "]", "twice"},
        {CHAT, "'messages':[" HI ",{'role':'assistant','content':' '}," HI "]", "is empty"},
        {CHAT, "'messages':[" HI ",{'role':'assistant','content':'x','tool_calls':[]}]",
         "is empty"},
        {CHAT, "'messages':[{'role':'user','content':'\377'}]", "UTF-8"},
        {CHAT, "'messages':[]", "no user message"},
        {CHAT, "'messages':[" HI "],'tools':[" TOOL("a.b") "]", "illegal"},
        {CHAT, "'messages':[" HI "],'tools':[" TOOL("a") "," TOOL("a") "]", "twice"},
        {MESSAGES, "'messages':[" HI ",{'role':'assistant','content':'x'}]", "end with a user"},
        {MESSAGES, "'messages':[{'role':'user','content':[{'type':'text','text':' '}]}]",
         "whitespace"},
        {MESSAGES,
         "'messages':[" HI "," USE ",{'role':'user','content':[{'type':'text','text':'x'},"
         "{'type':'tool_result','tool_use_id':'c'}]}]",
         "without a result"},
        {MESSAGES, "'tools':[{'name':'a','input_schema':{'type':'object','oneOf':[]}}]", "oneOf"},
        {MESSAGES, "'tools':[{'name':'a','input_schema':{'type':'object','properties':{'$a':{}}}}]",
         "Property keys"},
        {MESSAGES,
         "'messages':[" HI "," USE ",{'role':'user','content':[{'type':'tool_result',"
         "'tool_use_id':'c','is_error':true,'content':[{'type':'image'}]}]}]",
         "if `is_error` is true"},
        {MESSAGES,
         "'messages':[{'role':'user','content':[{'type':'image','source':"
         "{'data':'iVBORw0KGgoAAAANSUhEUgAABQAAACMo'}}]}]",
         "8000 pixels"},
        {MESSAGES, "'cache_control':{'ttl':'1h'},'system':[{'cache_control':{}}]", "ttl="},
        {RESPONSES, "'input':[" HI ",{'type':'function_call_output','call_id':'c'}]",
         "answers no open"},
        {"/v1/other", "'messages':[" HI "]", "no route"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        ASSERT_HAS(POST(cases[i][0], cases[i][1]).body, cases[i][2]);
        ASSERT_HAS(model_take_refusals(), cases[i][2]);
    }
}

Test(mock, refuses_as_the_scripts_server_does_and_only_then)
{
    static const char *const cases[][3] = {
        {"'refuses':['summary']", "'reasoning':{'summary':'auto'}", "must be verified"},
        {"'refuses':['chat']", "'tools':[{'function':{'name':'a','parameters':{'type':'object'}}}]",
         "use /v1/responses"},
        {"'refuses':['effort']", "'reasoning_effort':'low'", "reasoning_effort"},
        {"'refuses':['roles']", "'messages':[" HI "," HI "]", "must alternate"},
        {"'afford':100", "'max_tokens':101", "can only afford 100"},
        {"'tools':0", "'tools':[{'function':{'name':'a','parameters':{'type':'object'}}}]",
         "maximum length 0"},
        {"'context':25", "'user':'more than fits in the context'", "\"n_ctx\":25"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        MODEL_SCRIPT("{'$server':{%j}, '':['taken']}", test_json(cases[i][0]));
        answer_t answer = POST(CHAT, "'messages':[" HI "],%j", test_json(cases[i][1]));
        cr_assert_geq(answer.status, 400, "case %zu", i);
        ASSERT_HAS(answer.body, cases[i][2]);
        ASSERT_HAS(POST(CHAT, "'messages':[" HI "]").body, "taken");
    }
    ASSERT_TEXT(model_take_refusals(), "");
}

Test(mock, a_server_that_drops_loses_the_prompt_and_tells_its_size_when_asked)
{
    MODEL_SCRIPT("{'$server':{'context':25,'drops':true}, '':['taken']}");
    ASSERT_HAS(POST(CHAT, "'messages':[" HI "],'user':'more than fits in the context'").body,
               "How can I help?");

    curl_easy_setopt(curl, CURLOPT_URL, model_url("/api/ps"));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, NULL);
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    cr_assert_eq(curl_easy_perform(curl), CURLE_OK);
    ASSERT_HAS(buf_finish(&received, test_arena()), "\"context_length\":25");
    cr_assert_eq(model_request_count(), 1);
}

Test(mock, ends_a_stream_with_a_policy_stop_in_each_api)
{
    MODEL_SCRIPT("[{'text':'So','policy':'cyber_policy'}]");
    ASSERT_TEXT(dig_text(events_of(POST(CHAT, "'messages':[" HI "]")), "-1.error.code"),
                "cyber_policy");
    ASSERT_TEXT(dig_text(events_of(POST(MESSAGES, "'messages':[" HI "]")), "-1.error.code"),
                "cyber_policy");
    ASSERT_TEXT(dig_text(events_of(POST(RESPONSES, "'input':'hi'")), "-1.response.error.code"),
                "cyber_policy");
}

Test(mock, needs_a_key_except_on_the_keyless_path)
{
    key_header = "Authorization:";
    cr_assert_eq(POST(CHAT, "'messages':[" HI "]").status, 401);
    cr_assert_eq(POST("/keyless" CHAT, "'messages':[" HI "]").status, 200);
}

Test(mock, names_a_misspelt_key_in_a_script)
{
    model_url("");
    MODEL_SCRIPT("[[{'hung':true}]]");
    ASSERT_HAS(POST(CHAT, "'messages':[" HI "]").body, "hung");
    ASSERT_HAS(model_take_refusals(), "unknown key");
}
