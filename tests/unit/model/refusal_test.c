/* What a server's refusal is taken to mean, and what it teaches. */
#include "proto/base/hash.h"
#include "tests/unit/model/talk.h"

static void begin(void)
{
    talk_begin(API_CHAT);
}

TestSuite(refusal, .timeout = 30, .init = begin, .fini = talk_end);

static void refuse(int status, const char *message)
{
    talk_refuse(status, "{}", FORMAT("{'error':{'message':'%s'}}", message));
}

Test(refusal, an_overflow_is_known_in_any_words_and_may_name_the_size)
{
    static const struct {
        const char *words;
        int64_t context;
    } cases[] = {
        {"the prompt is longer than the context length currently available to the model", 0},
        {"Input is too long for requested model.", 0},
        {"The maximum prompt length is 131072 but the request contains 537812 tokens", 131072},
        {"Please reduce the length of the messages or completion", 0},
        {"The number of tokens to keep is greater than the context length", 0},
        {"The input (300000 tokens) is longer than the context length (262144 tokens).", 262144},
        {"Prompt too long", 0},
        {"Your request exceeded model token limit: 262144", 262144},
        {"Range of input length should be [1, 98304]", 98304},
        {"invalid params, context window exceeds limit (2013)", 0},
        {"prompt token count of 130000 exceeds the limit of 128000", 128000},
        {"prompt is too long: 213462 tokens > 200000 maximum", 200000},
        {"maximum context length is 8,192 tokens. You requested 9000 (1000 in messages)", 8192},
        {"request (5301 tokens) exceeds the available context size (4096 tokens)", 4096},
        {"This conversation does not fit in the window", 0},
        {"too many tokens for this deployment", 0},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        refuse(400, cases[i].words);
        cr_expect(talk.end.overflow, "%s", cases[i].words);
        cr_expect_eq(talk.end.lesson.context, cases[i].context, "%s", cases[i].words);
    }
    talk_refuse(400, "{}", "{'error':{'type':'exceed_context_size_error','n_ctx':2048}}");
    cr_assert_eq(talk.end.lesson.context, 2048);
}

Test(refusal, other_things_that_are_too_large_are_no_overflow)
{
    static const struct {
        int status;
        const char *words;
    } cases[] = {
        {500, "context deadline exceeded"},
        {500, "the request exceeded its timeout"},
        {500, "Too many tokens, please wait before trying again."},
        {500, "Your request exceeds our current capacity. Try again later."},
        {429, "Request too large: too many input tokens"},
        {400, "max_tokens is too large: 64000"},
        {400, "Invalid messages[2].tool_calls[0].id: string too long"},
        {402, "Prompt tokens limit exceeded: 5000 > 3000"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        refuse(cases[i].status, cases[i].words);
        cr_expect_not(talk.end.overflow || talk.end.unexplained, "%s", cases[i].words);
    }
    refuse(400, "Nein");
    cr_assert(talk.end.unexplained && !talk.end.overflow);
}

Test(refusal, a_member_that_is_refused_gives_its_quirk_and_no_other)
{
    static const struct {
        const char *words;
        quirks_t quirks;
    } cases[] = {
        {"Your organization must be verified to generate reasoning summaries.", {.no_summary = 1}},
        {"Unrecognized request argument supplied: reasoning_effort", {.no_effort = 1}},
        {"reasoning.effort does not support max with this model", {.no_max_effort = 1}},
        {"tools.0.eager_input_streaming: Extra inputs are not permitted", {.no_eager_input = 1}},
        {"Unknown field: stream_options", {.no_stream_options = 1}},
        {"max_tokens is not supported. Use max_completion_tokens instead.", {.no_max_tokens = 1}},
        {"Unrecognized argument: max_completion_tokens", {.no_max_completion_tokens = 1}},
        {"conversation roles must alternate user and assistant roles", {.alternates = 1}},
        {"Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.",
         {.short_ids = 1}},
        {"max_tokens: 64000 > 8192, which is the maximum allowed", {.output_max = 8192}},
        {"Invalid `tools`: array too long. Expected an array with maximum length 128, but got 142",
         {.tool_count_max = 128}},
        {"Function tools with reasoning_effort are not supported. Use /v1/responses.", {0}},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        refuse(400, cases[i].words);
        cr_expect(record_equal(&kind_quirks, &talk.end.lesson.quirks, &cases[i].quirks), "%s",
                  cases[i].words);
        cr_expect_not(talk.end.overflow, "%s", cases[i].words);
    }
    cr_assert_eq(talk.end.lesson.api, API_RESPONSES);
}

Test(refusal, a_policy_stop_is_final_in_a_stream_and_outside_it)
{
    static const char *const codes[] = {"misalignment_policy_violation", "bio_policy",
                                        "cyber_policy", "data_residency_mismatch", "new_policy"};
    for (size_t i = 0; i < ARRAY_COUNT(codes); i++) {
        const char *error = FORMAT("{'error':{'code':'%s','message':'Not this'}}", codes[i]);
        talk_begin(API_RESPONSES);
        STREAM(FORMAT("{'type':'response.failed','response':%s}", error));
        ASSERT_FAILS(false, "policy");
        ASSERT_TEXT(talk.end.refusal, "Not this");
        talk_refuse(403, "{'x-should-retry':'true'}", error);
        ASSERT_FAILS(false, "policy");
    }
    STREAM("{'type':'response.failed','response':{'error':{'code':'invalid_image'}}}");
    ASSERT_FAILS(false, "invalid_image");
    cr_assert_null(talk.end.refusal);
}

Test(refusal, a_small_balance_gives_a_limit_and_a_spent_one_does_not)
{
    refuse(402, "You requested up to 65536 tokens, but can only afford 30104.");
    cr_assert(talk.end.out_of_credit && talk.end.lesson.afforded == 30104);
    refuse(402, "You requested up to 65536 tokens, but can only afford 12.");
    cr_assert(talk.end.out_of_credit && !talk.end.lesson.afforded);
    talk_refuse(429, "{}", "{'error':{'type':'contract_spend_limit_reached'}}");
    ASSERT_FAILS(false, "add credit");
    cr_assert(talk.end.out_of_credit);
}

Test(refusal, a_proxy_that_refuses_is_not_taken_for_a_bad_key)
{
    talk_refuse(403, "{}", "<html>Access denied</html>");
    ASSERT_FAILS(false, "no_proxy");
    refuse(403, "Not for you");
    ASSERT_FAILS(false, "refused the key");

    talk.secrets.proxy = "http://proxy.invalid";
    refuse(403, "Not for you");
    ASSERT_FAILS(false, "no_proxy");
    talk_ask();
    wire_end("CONNECT tunnel failed, response 403", false);
    ASSERT_FAILS(false, "the proxy refused");
}

Test(refusal, an_error_may_point_to_an_image_in_each_api)
{
    static const char *const paths[] = {[API_CHAT] = "messages[2].content[1].image_url.url",
                                        [API_RESPONSES] = "input[1].content[1].image_url",
                                        [API_ANTHROPIC] = "messages.1.content.1.image.source"};
    attachment_t images[] = {{.type = "image/png", .data = "QUJD"},
                             {.type = "image/png", .data = "REVG"}};
    EACH_API (api) {
        refuse(400, "Bad image");
        cr_assert_eq(talk.end.image_fault, IMAGE_FAULT_NONE);
        LOG(EVENT_PROMPT, .turn = ++talk.turn, .prompt = {"see", .attachments = {images, 2, 2}});
        LOG(.type = EVENT_TURN_STARTED);
        refuse(400, FORMAT("%s: too large", paths[api]));
        cr_assert_eq(talk.end.image_fault, IMAGE_FAULT_OF_SOME);
        ASSERT_TEXT(talk.end.image, hash_text(test_arena(), "QUJD"));
        refuse(404, "No endpoints found that support image input");
        cr_assert_eq(talk.end.image_fault, IMAGE_FAULT_OF_ALL);

        const char *digest = hash_text(test_arena(), "QUJD");
        LOG(EVENT_IMAGES_DROPPED, .images_dropped = {LIST_ONE(&digest)});
        ASSERT_LACKS(talk_peek(), "QUJD");
        ASSERT_HAS(talk_peek(), "REVG");
        LOG(.type = EVENT_IMAGES_DROPPED);
        ASSERT_LACKS(talk_peek(), "REVG");
    }
}

Test(refusal, the_users_headers_replace_ours_and_no_error_quotes_them)
{
    const char *headers[] = {"authorization: Basic aHVudGVyMg", "X-Team: blue"};
    talk.secrets.headers = (str_list_t){headers, 2, 2};
    refuse(401, "No such user: aHVudGVyMg");
    ASSERT_HAS(wire.headers, "authorization: Basic aHVudGVyMg\nX-Team: blue");
    ASSERT_LACKS(wire.headers, TALK_KEY);
    ASSERT_FAILS(false, "No such user: [redacted]");

    headers[1] = "X-Team: blue\r\nX-Other: 1";
    talk_ask();
    talk_wait(0);
    ASSERT_FAILS(false, "line break");
}

Test(refusal, no_error_quotes_a_value_of_the_users_body_but_a_plain_word)
{
    talk.secrets.body = test_json("{'a':{'b':['pw7d1e','pw7d1e-and-more']},'tier':'priority'}");
    refuse(400, "Bad: pw7d1e-and-more, pw7d1e, priority");
    ASSERT_FAILS(false, "Bad: [redacted], [redacted], priority");
}

Test(refusal, pings_keep_a_reply_alive_for_a_time_while_a_call_is_held_back)
{
    talk_begin(API_ANTHROPIC);
    talk_ask();
    talk_send(SSE("{'type':'content_block_start','index':0,"
                  "'content_block':{'type':'tool_use','id':'a','name':'write'}}"));
    int minutes = 0;
    for (; talk.attempt && minutes < 99; minutes++) {
        talk_send(SSE("{'type':'ping'}"));
        talk_wait(60 * SECOND_MS);
    }
    cr_assert_eq(minutes, 30);
    ASSERT_FAILS(true, "stalled");
}

Test(refusal, any_mix_of_phrases_and_numbers_teaches_only_sound_sizes)
{
    static const char *const pieces[] = {
        "context length",
        "tokens >",
        "can only afford",
        "max_tokens",
        "at most",
        "too long",
        "messages.",
        "input[",
        "content",
        "image",
        "]",
        ".",
        ",",
        " ",
        "1",
        "000",
        "4096",
        "99999999999",
    };
    attachment_t image = {.type = "image/png", .data = "QUJD"};
    LOG(EVENT_PROMPT, .turn = ++talk.turn, .prompt = {"see", .attachments = LIST_ONE(&image)});
    LOG(.type = EVENT_TURN_STARTED);
    for (uint64_t seed = 1, round = 0; round < 500; round++) {
        buf_t words = {0};
        for (int i = 0; i < 12; i++)
            buf_puts(&words, pieces[test_random(&seed, ARRAY_COUNT(pieces))]);
        const char *text = buf_finish(&words, test_arena());
        refuse(400, text);
        const lesson_t *lesson = &talk.end.lesson;
        const int64_t sizes[] = {lesson->context, lesson->afforded, lesson->quirks.output_max};
        for (size_t i = 0; i < ARRAY_COUNT(sizes); i++)
            cr_assert(!sizes[i] || (sizes[i] >= 256 && sizes[i] < INT32_MAX), "%s", text);
        if (talk.end.image)
            ASSERT_TEXT(talk.end.image, hash_text(test_arena(), "QUJD"));
    }
}
