/* How a reply streams and ends, in every API. */
#include "proto/base/text.h"
#include "tests/unit/model/scripted.h"
#include "tests/unit/model/talk.h"

TestSuite(attempt, .timeout = 120, .fini = talk_end);

#define RICH_REPLY                                                                                 \
    "{'thinking':'日本?','chunks':['größe ','日本 "                                          \
    "🙂'],'calls':[{'name':'read','input':{'path':'é'}}]}"

/* Starts an attempt, and gives the stream for it. */
static bytes_t ask_for(const char *reply)
{
    talk_ask();
    return scripted_answer(wire.url, wire.body, talk_json(reply));
}

Test(attempt, each_api_has_its_path_and_its_header_for_the_key)
{
    static const char *const urls[] = {[API_CHAT] = "http://model.invalid/v1/chat/completions",
                                       [API_RESPONSES] = "http://model.invalid/v1/responses",
                                       [API_ANTHROPIC] = "http://model.invalid/v1/messages"};
    EACH_API (api) {
        talk.settings.model = "test/vendor/name";
        ASSERT_JSON(talk_request(), "model", "vendor/name");
        ASSERT_TEXT(wire.url, urls[api]);
        ASSERT_HAS(wire.headers,
                   api == API_ANTHROPIC ? "x-api-key: " TALK_KEY : "Bearer " TALK_KEY);
    }
    talk.secrets = (secrets_t){.base_url = "http://model.invalid/claude?v=1"};
    talk_request();
    ASSERT_TEXT(wire.url, "http://model.invalid/claude/v1/messages?v=1");
    ASSERT_LACKS(wire.headers, "x-api-key");
}

Test(attempt, a_key_with_a_control_byte_is_never_sent)
{
    talk_begin(API_CHAT);
    talk.secrets.key = "sk-one\r\nX-Two: 2";
    talk_ask();
    cr_assert(!wire.url && talk.attempt);
    talk_wait(0);
    ASSERT_FAILS(false, "control character");
    ASSERT_LACKS(talk.end.failure, "sk-one");
}

Test(attempt, the_reply_is_the_same_wherever_the_stream_is_split_f11)
{
    for (uint64_t first = 1; first <= 40; first++) {
        EACH_API (api) {
            uint64_t seed = first;
            bytes_t body = ask_for(RICH_REPLY);
            for (size_t at = 0, size; at < body.size; at += size) {
                size = 1 + test_random(&seed, first * first);
                size = size < body.size - at ? size : body.size - at;
                wire_send(body.data + at, size);
                const buf_t *text = attempt_text(talk.attempt);
                cr_assert(text_is_valid(text->data, text->size));
            }
            wire_end(NULL, false);
            ASSERT_TEXT(talk.text, "größe 日本 🙂");
            ASSERT_TEXT(talk.thought, "日本?");
            ASSERT_TEXT(CALLED("input"), "{\"path\":\"é\"}");
            cr_assert(first == 1 ? talk.progress_count == 3 : talk.progress_count <= 3);
        }
    }
}

Test(attempt, text_that_comes_with_the_end_is_told_only_with_that)
{
    talk_begin(API_CHAT);
    bytes_t body = ask_for("{'text':'Hello'}");
    wire_send(body.data, body.size);
    wire_end(NULL, false);
    ASSERT_TEXT(talk.text, "Hello");
    cr_assert_eq(talk.progress_count, 0);
}

Test(attempt, a_surrogate_pair_split_across_deltas_survives_f11)
{
    EACH_API (api) {
        const char *body = ask_for("{'chunks':['a<1>','','<2>b \\\\ud83d','c\\u0000']}").data;
        body = text_replace(test_arena(), body, "<1>", "\\ud83d");
        talk_send(text_replace(test_arena(), body, "<2>", "\\uDE42"));
        wire_end(NULL, false);
        ASSERT_TEXT(talk.text, "a🙂b \\ud83dc\uFFFD");
    }
}

Test(attempt, arguments_that_are_cut_or_no_object_are_a_fault_f12)
{
    EACH_API (api) {
        ANSWER("{'calls':[{'name':'write','input':%s},{'name':'read','input':'[1]'},"
               "{'name':'read','input':'null'},{'name':'plan','input':''},{'name':'read','input':%"
               "s}]}",
               "{\"path\":\"a\",\"content\":\"hel", " { \"path\" : \"\\u0061\" } ");
        ASSERT_TEXT(CALLED("input"), "{} {} {} {} {\"path\":\"a\"}");
        ASSERT_HAS(dig_text(talk.events, "1.fault"), "cut off or are not valid JSON");
        ASSERT_HAS(dig_text(talk.events, "2.fault"), "must be a JSON object");
        cr_assert(dig(talk.events, "3.fault"));
        cr_assert(!dig(talk.events, "4.fault") && !dig(talk.events, "5.fault"));
        talk_finish(RESULT_ERROR, "no");
        talk_request();
    }
}

Test(attempt, no_call_runs_after_the_output_limit_or_a_refusal_f12)
{
    static const char *const reasons[][2] = {
        [API_CHAT] = {"length", "content_filter"},
        [API_RESPONSES] = {"max_output_tokens", "content_filter"},
        [API_ANTHROPIC] = {"max_tokens", "refusal"}};
    EACH_API (api) {
        for (int i = 0; i < 2; i++) {
            ANSWER("{'bash':'ls','reason':%s}", reasons[api][i]);
            ASSERT_TEXT(ENDED("finish"), i ? "refusal" : "length");
            ASSERT_TEXT(CALLED("input"), "{}");
            ASSERT_HAS(CALLED("fault"), i ? "stopped your reply" : "output limit");
            talk_finish(RESULT_ERROR, "no");
        }
    }
}

Test(attempt, keep_alives_are_no_progress_f13)
{
    EACH_API (api) {
        talk_ask();
        for (int minute = 0; minute < 5; minute++) {
            cr_assert_not_null(talk.attempt);
            talk_send(": ping\n\nevent: ping\ndata: alive\n\n");
            talk_send(SSE("{'type':'ping'}", "{'type':'response.in_progress'}",
                          "{'choices':[{'delta':{'content':'','tool_calls':[{'index':0}]}}]}"));
            talk_wait(60 * SECOND_MS);
        }
        cr_assert_null(wire.open);
        ASSERT_FAILS(true, "no progress for 300 s");
    }
}

Test(attempt, a_slow_reply_that_makes_progress_does_not_stall_f13)
{
    EACH_API (api) {
        talk.settings.stall_ms = 1000;
        const char *rest = ask_for("{'thinking':'<>','chunks':['<>','<>'],'bash':'<>'}").data;
        for (const char *mark; (mark = strstr(rest, "<>"));) {
            const char *end = strstr(mark, "\n\n") + 2;
            talk_wait(strstr(rest, "delta") ? 999 : 0);
            wire_send(rest, (size_t)(end - rest));
            rest = end;
        }
        talk_send(rest);
        wire_end(NULL, false);
        cr_assert_null(talk.end.failure, "%s", talk.end.failure);
        cr_assert_gt(talk.alarms.now_ms, 3000);
    }
}

Test(attempt, a_whole_reply_ends_though_the_server_holds_the_connection_or_breaks_it)
{
    EACH_API (api) {
        talk_send(ask_for("'Hi'").data);
        talk_send(SSE("{'error':{'message':'too late'}}"));
        talk_wait(100);
        ASSERT_TEXT(ENDED("finish"), "done");

        talk_prompt("more");
        talk_send(ask_for("'Hi'").data);
        wire_end("reset by peer", false);
        ASSERT_TEXT(ENDED("finish"), "done");
    }
}

Test(attempt, a_stream_cut_at_any_byte_is_a_failure_that_leaves_no_trace_f14)
{
    EACH_API (api) {
        LOG(EVENT_CONTEXT, .context = {"", "[]"});
        bytes_t body = ask_for(RICH_REPLY);
        attempt_destroy(&talk.attempt);
        const char *request = wire.body;
        const char *reason = strstr(body.data, "\"finish_reason\":\"tool_calls\"");
        size_t whole_size = reason ? (size_t)(strchr(reason, '\n') + 2 - body.data) : body.size;
        for (size_t size = 0; size < whole_size; size++) {
            talk_ask();
            ASSERT_TEXT(wire.body, request);
            wire_send(body.data, size);
            wire_end(size % 2 ? "reset by peer" : NULL, false);
            ASSERT_FAILS(true, "cut off");
            cr_assert_eq(json_count(talk.events), 0);
        }
    }
}

Test(attempt, an_error_inside_a_stream_is_a_failure_f14)
{
    static const char *const errors[] = {
        [API_CHAT] = "{'error':{'code':502,'message':'Overloaded'}}",
        [API_RESPONSES] =
            "{'type':'response.failed','response':{'error':{'message':'Overloaded'}}}",
        [API_ANTHROPIC] =
            "{'type':'error','error':{'type':'overloaded_error','message':'Overloaded'}}"};
    EACH_API (api) {
        talk_send(ask_for("{'text':'Half','bash':'never','cut':true}").data);
        talk_send(SSE(errors[api], "[DONE]"));
        ASSERT_FAILS(true, "Overloaded");
        ASSERT_TEXT(talk.text, "Half");
        ANSWER("'Whole'");
        ASSERT_LACKS(wire.body, "Half");
    }
}

Test(attempt, garbled_streams_end_in_a_failure_or_in_a_transcript_that_is_accepted_g4)
{
    static const char bytes[] = "\"{}[],:\\\n0a\377";
    for (uint64_t first = 1; first <= 300; first++) {
        EACH_API (api) {
            uint64_t seed = first;
            LOG(EVENT_CONTEXT, .context = {"", "[]"});
            bytes_t body = ask_for(RICH_REPLY);
            char *garbled = arena_copy(test_arena(), body.data, body.size);
            for (uint64_t left = 1 + test_random(&seed, 3); left > 0; left--)
                garbled[test_random(&seed, body.size)] = bytes[test_random(&seed, sizeof bytes)];
            wire_send(garbled, body.size);
            wire_end(NULL, false);
            cr_assert(text_is_valid(talk.text, strlen(talk.text)));
            talk_finish(RESULT_OK, "out");
            talk_prompt("more");
            /* For another model, since a garbled signature is none of our doing. */
            talk.settings.model = "test/other";
            talk_request();
        }
    }
}

Test(attempt, usage_counts_all_input_and_the_cost_follows_the_price)
{
    const char *reply = "{'text':'Hi','usage':{'input':3000,'cached':2000,'output':100}}";
    EACH_API (api) {
        talk.settings.price = (price_t){{true, 3}, {true, 15}, {true, 0.5}, {0}};
        ANSWER(reply);
        ASSERT_TEXT(ENDED("usage"), talk_json("{'input':3000,'output':100,'cached':2000}"));
        ASSERT_TEXT(ENDED("cost"), "0.0055");

        talk_prompt("more");
        talk.settings.price.cached.known = false;
        ANSWER(reply);
        ASSERT_TEXT(ENDED("cost"), "0.0105");

        talk_prompt("more");
        ANSWER("{'usage':{'input':0,'output':0}}");
        ASSERT_TEXT(ENDED("cost"), "null");

        talk.settings.price.output.known = false;
        ANSWER("{'usage':{'input':9000000000000000000,'output':-5}}");
        ASSERT_TEXT(ENDED("usage"), talk_json("{'input':2147483647,'output':0}"));
        ASSERT_TEXT(ENDED("cost"), "null");
    }
}

Test(attempt, a_reply_past_a_limit_fails_for_good_and_names_it)
{
    char *piece = memset(arena_alloc(test_arena(), MIB + 1), 'a', MIB);
    const char *text = FORMAT("{'choices':[{'delta':{'content':'%s'}}]}", piece);
    const char *endless[] = {SSE(text), piece};
    for (size_t i = 0; i < ARRAY_COUNT(endless); i++) {
        talk_begin(API_CHAT);
        talk_ask();
        talk_send("data: ");
        talk_send(i ? "" : "\n\n");
        for (int size = 0; size <= CONTENT_SIZE_MAX; size += MIB)
            talk_send(endless[i]);
        ASSERT_FAILS(false, "limit of 32 MiB");
    }

    talk_ask();
    for (int i = 0; i <= REPLY_CALL_COUNT_MAX; i++)
        talk_send(SSE(test_json("{'choices':[{'delta':{'tool_calls':[{'index':%i,'id':'c'}]}}]}",
                                (int64_t)i)));
    ASSERT_FAILS(false, "limit of 256 tool calls");

    memset(piece, '[', MIB);
    STREAM(FORMAT("{'choices':%.300s", piece));
    ASSERT_FAILS(false, "limit of 256 levels");
}
