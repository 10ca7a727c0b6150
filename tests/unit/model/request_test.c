/* What a request carries for its server: quirks, effort, limits, the user's fields and images. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "tests/unit/model/talk.h"

#include <endian.h>

TestSuite(request, .timeout = 30, .fini = talk_end);

#define SENT(path) dig_text(talk_request(), path)

static void begin(api_t api, const char *model)
{
    talk_begin(api);
    talk.settings.model = model;
}

/* Fails unless the next request only appends to `before`, and gives that request. */
static const char *after(const char *before)
{
    talk_request();
    cr_assert_eq(strncmp(wire.body, before, strlen(before) - strlen("]}")), 0, "%s", wire.body);
    return wire.body;
}

Test(request, effort_goes_as_the_nearest_that_each_model_takes)
{
    static const struct {
        api_t api;
        effort_t effort;
        const char *model, *path, *sent;
    } cases[] = {
        {API_CHAT, 0, "p/gpt-5", "reasoning_effort", "null"},
        {API_CHAT, EFFORT_LOW, "p/qwen3", "reasoning_effort", "low"},
        {API_CHAT, EFFORT_LOW, "p/gpt-4o", "reasoning_effort", "null"},
        {API_CHAT, EFFORT_MAX, "p/gpt-oss-20b", "reasoning_effort", "max"},
        {API_CHAT, EFFORT_HIGH, "openrouter/x/y", "reasoning.effort", "high"},
        {API_RESPONSES, 0, "p/gpt-6.1-sol", "reasoning.effort", "medium"},
        {API_RESPONSES, 0, "p/other", "reasoning", "null"},
        {API_RESPONSES, EFFORT_LOW, "p/other", "reasoning.effort", "low"},
        {API_RESPONSES, EFFORT_MAX, "p/gpt-6.1-sol", "reasoning.effort", "max"},
        {API_RESPONSES, EFFORT_MAX, "p/gpt-5.2", "reasoning.effort", "xhigh"},
        {API_RESPONSES, EFFORT_MAX, "p/o3", "reasoning.effort", "high"},
        {API_RESPONSES, EFFORT_LOW, "p/gpt-5-pro", "reasoning.effort", "high"},
        {API_ANTHROPIC, 0, "p/claude-opus-5-6", "output_config", "null"},
        {API_ANTHROPIC, EFFORT_MAX, "p/claude-opus-5-6", "output_config.effort", "max"},
        {API_ANTHROPIC, EFFORT_LOW, "p/claude-haiku-4-5", "output_config", "null"},
        {API_ANTHROPIC, EFFORT_LOW, "p/claude-haiku-4-5", "thinking.budget_tokens", "2000"},
        {API_ANTHROPIC, EFFORT_MAX, "p/claude-haiku-4-5", "thinking.budget_tokens", "24000"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        begin(cases[i].api, cases[i].model);
        talk.settings.effort = cases[i].effort;
        cr_assert_str_eq(SENT(cases[i].path), cases[i].sent, "case %zu: %s", i, wire.body);
    }
}

Test(request, a_member_that_the_server_refuses_is_left_out_alone)
{
    begin(API_RESPONSES, "p/gpt-6.1-sol");
    talk.quirks = (quirks_t){.no_summary = true};
    ASSERT_JSON(talk_request(), "reasoning", "{'effort':'medium'}");
    talk.quirks = (quirks_t){.no_effort = true};
    ASSERT_JSON(talk_request(), "reasoning", "{'summary':'auto'}");

    begin(API_CHAT, "p/m");
    talk.settings.effort = EFFORT_MAX;
    talk.quirks = (quirks_t){.no_max_effort = true, .no_stream_options = true};
    ASSERT_TEXT(SENT("reasoning_effort"), "high");
    ASSERT_TEXT(SENT("stream_options"), "null");
    talk.quirks.no_effort = true;
    ASSERT_TEXT(SENT("reasoning_effort"), "null");

    begin(API_ANTHROPIC, "p/m");
    ASSERT_TEXT(SENT("tools.-1.eager_input_streaming"), "true");
    talk.quirks.no_eager_input = true;
    ASSERT_LACKS(talk_peek(), "eager_input_streaming");
}

Test(request, an_output_limit_is_sent_if_the_config_or_the_balance_sets_one)
{
    static const char *const keys[] = {[API_CHAT] = "max_tokens",
                                       [API_RESPONSES] = "max_output_tokens",
                                       [API_ANTHROPIC] = "max_tokens"};
    EACH_API (api) {
        talk.settings.output_max = 4000;
        ASSERT_TEXT(SENT(keys[api]), api == API_ANTHROPIC ? "4000" : "null");
        talk.quirks.output_max = 300;
        ASSERT_TEXT(SENT(keys[api]), "300");
        talk.settings.terms.output_is_set = true;
        ASSERT_TEXT(SENT(keys[api]), "300");
        talk.quirks.output_max = 9000;
        ASSERT_TEXT(SENT(keys[api]), "4000");
    }
}

Test(request, the_output_limit_has_the_name_that_the_server_knows)
{
    begin(API_CHAT, "p/m");
    talk.quirks = (quirks_t){.output_max = 7, .no_max_tokens = true};
    ASSERT_TEXT(SENT("max_completion_tokens"), "7");
    talk.quirks.no_max_tokens = false;
    talk.secrets.base_url = "https://notopenai.com/x.openai.com/v1";
    ASSERT_TEXT(SENT("max_tokens"), "7");
    talk.secrets.base_url = "https://mine.openai.azure.com:443/openai/v1";
    ASSERT_TEXT(SENT("max_completion_tokens"), "7");
    talk.quirks.no_max_completion_tokens = true;
    ASSERT_TEXT(SENT("max_tokens"), "7");
}

Test(request, the_users_fields_win_and_leave_the_conversation_as_it_is)
{
    EACH_API (api) {
        const char *conversation = strstr(talk_peek(), ",\"tools\":[");
        talk.secrets.body = talk_json("{'temperature':0.7,'max_tokens':5,'stream':false,"
                                      "'messages':[],'input':'','tools':null,'system':'x'}");
        ASSERT_TEXT(strstr(talk_peek(), ",\"tools\":["), conversation);
        ASSERT_HAS(wire.body, "\"stream\":true");
        ASSERT_HAS(wire.body, "\"temperature\":0.7,");
        cr_assert_eq(test_count(wire.body, "\"max_tokens\":"), 1);
        ASSERT_TEXT(SENT("max_tokens"), "5");
    }
    begin(API_RESPONSES, "p/gpt-6.1-sol");
    talk.secrets.body = talk_json("{'reasoning':{'summary':null,'mode':'pro'}}");
    ASSERT_JSON(talk_request(), "reasoning", "{'effort':'medium','mode':'pro'}");
    begin(API_ANTHROPIC, "p/claude-opus-5-6");
    talk.secrets.body = talk_json("{'thinking':{'type':'disabled'}}");
    ASSERT_JSON(talk_request(), "thinking", "{'type':'disabled'}");
}

Test(request, the_one_hour_cache_is_asked_for_in_both_marks)
{
    talk_begin(API_ANTHROPIC);
    talk.secrets.body = talk_json("{'cache_control':{'ttl':'1h'}}");
    ASSERT_JSON(talk_request(), "cache_control", "{'type':'ephemeral','ttl':'1h'}");
    ASSERT_JSON(talk_request(), "system.0.cache_control", "{'type':'ephemeral','ttl':'1h'}");
    talk.secrets.body = talk_json("{'cache_control':null}");
    ASSERT_LACKS(talk_peek(), "cache_control");
}

Test(request, mistral_gets_roles_that_alternate_and_ids_of_nine_characters)
{
    talk_begin(API_CHAT);
    talk.secrets.base_url = "https://api.mistral.ai/v1";
    const char *before = talk_peek();
    talk_prompt("after a stop");
    before = after(before);
    ANSWER("{'calls':[{'name':'read','id':'call_1234'},{'name':'read','id':'Abcdefgh9'}]}");
    talk_finish(RESULT_DENIED, "denied");
    before = after(before);
    talk_prompt("after a denial");

    json_object *messages = dig(parse_json(after(before)), "messages");
    ASSERT_TEXT(pluck(messages, NULL, "role"),
                "system user assistant user assistant tool tool assistant user");
    const char *id = dig_text(messages, "5.tool_call_id");
    cr_assert(strlen(id) == 9 && !strchr(id, '_'), "%s", id);
    ASSERT_TEXT(dig_text(messages, "6.tool_call_id"), "Abcdefgh9");
}

Test(request, tools_past_the_servers_limit_are_left_out_with_a_notice_each_turn)
{
    begin(API_CHAT, "p/m");
    buf_t tools = {0};
    for (int i = 0; i < 130; i++)
        json_format(&tools, "%j{'name':%s,'description':'','parameters':{'type':'object'}}",
                    i ? "," : "[", FORMAT("t%d", i));
    buf_putc(&tools, ']');
    LOG(EVENT_CONTEXT, .context = {"Be brief.", buf_finish(&tools, test_arena())});
    ASSERT_TEXT(SENT("tools.-1.function.name"), "t129");

    talk.secrets.base_url = "https://api.openai.com/v1";
    ANSWER("{'calls':[{'name':'t0'}]}");
    ASSERT_HAS(talk.end.notice, "only 128 tools, so the last 2 are left out, from t128 on");
    talk_finish(RESULT_OK, "fine");
    ANSWER("'done'");
    ASSERT_TEXT(dig_text(parse_json(wire.body), "tools.-1.function.name"), "t127");
    cr_assert_null(talk.end.notice);
}

static attachment_t png(uint32_t width, uint32_t height)
{
    char head[24] = "\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    memcpy(head + 16, (uint32_t[]){htobe32(width), htobe32(height)}, 2 * sizeof(uint32_t));
    return (attachment_t){.type = "image/png",
                          .data = hash_base64(test_arena(), head, sizeof head)};
}

static void take_screenshots(result_t status, attachment_t *images, size_t count)
{
    ANSWER("{'calls':[{'name':'read'}]}");
    LOG(EVENT_TOOL_FINISHED, .tool_finished = {.call = talk.open_calls.items[0],
                                               .status = status,
                                               .output = "the page",
                                               .attachments = {images, count, 0}});
    talk.open_calls.count = 0;
}

Test(request, the_image_of_a_failed_call_follows_the_results)
{
    talk_begin(API_ANTHROPIC);
    take_screenshots(RESULT_ERROR, (attachment_t[]){png(10, 10)}, 1);
    ASSERT_TEXT(SENT("messages.-2.content.0.content"), "the page");
    ASSERT_TEXT(SENT("messages.-2.content.0.is_error"), "true");
    ASSERT_TEXT(SENT("messages.-1.content.1.type"), "image");
}

Test(request, an_image_of_too_many_pixels_is_left_out_alone_with_one_notice)
{
    talk_begin(API_ANTHROPIC);
    take_screenshots(RESULT_OK, (attachment_t[]){png(1280, 9000), png(8000, 1)}, 2);
    ASSERT_HAS(SENT("messages.-1.content.0.content.0.text"), "left out here: it is 9000 pixels");
    cr_assert_eq(test_count(wire.body, "media_type"), 1);

    take_screenshots(RESULT_OK, NULL, 0);
    ASSERT_HAS(talk.end.notice, "limit of 8000");
    ANSWER("'done'");
    cr_assert_null(talk.end.notice);
}

Test(request, past_twenty_images_the_later_of_two_that_clash_is_left_out)
{
    static const struct {
        uint32_t first, last;
        size_t count;
    } cases[] = {{2000, 2000, 21}, {2000, 2001, 20}, {2001, 10, 20}};
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        talk_begin(API_ANTHROPIC);
        attachment_t images[20];
        for (size_t at = 0; at < ARRAY_COUNT(images); at++)
            images[at] = png(at ? 10 : cases[i].first, 10);
        take_screenshots(RESULT_OK, images, ARRAY_COUNT(images));
        const char *before = talk_peek();
        take_screenshots(RESULT_OK, (attachment_t[]){png(10, cases[i].last)}, 1);
        cr_assert_eq(test_count(after(before), "media_type"), cases[i].count, "case %zu", i);
    }
}
