/* What goes into a request, in every API. */
#include "proto/base/text.h"
#include "tests/unit/model/talk.h"

TestSuite(transcript, .timeout = 120, .fini = talk_end);

static json_object *messages(void)
{
    return json_get(talk_request(), talk.settings.api == API_RESPONSES ? "input" : "messages");
}

static const char *request_text(void)
{
    talk_request();
    return wire.body;
}

static void assert_in_order(const char *text, const char *const *parts)
{
    for (const char *at = text; *parts; parts++)
        cr_assert_not_null((at = strstr(at, *parts)), "no %s in its place in %s", *parts, text);
}
#define ASSERT_IN_ORDER(text, ...) assert_in_order(text, (const char *[]){__VA_ARGS__, NULL})

Test(transcript, a_prompt_enters_when_its_turn_starts_and_never_if_it_is_stopped_first)
{
    talk_begin(API_CHAT);
    LOG(EVENT_PROMPT, .turn = 2, .prompt = {.text = "stopped"});
    LOG(EVENT_PROMPT, .turn = 3, .prompt = {.text = "queued"});
    LOG(EVENT_TEXT, .text = {"m", 0, "Hel"});
    LOG(EVENT_TURN_ENDED, .turn = 2);
    LOG(EVENT_TEXT, .text = {"m", 3, "lo"});
    ASSERT_TEXT(pluck(messages(), NULL, "content"), "Be brief. go");

    LOG(EVENT_MESSAGE_ENDED, .message_ended = {.message = "m"});
    LOG(EVENT_TURN_STARTED, .turn = 3);
    ASSERT_TEXT(pluck(messages(), NULL, "content"), "Be brief. go Hello queued");
    ASSERT_TEXT(pluck(messages(), NULL, "role"), "system user assistant user");
    ASSERT_TEXT(transcript_prompt(talk.transcript), "queued");
}

Test(transcript, results_go_in_call_order_directly_after_the_calls_f5)
{
    EACH_API (api) {
        ANSWER("{'calls':[{'name':'read','id':'one'},{'name':'glob','id':'two'}]}");
        talk.open_calls.count = 1;
        const char *second = talk.open_calls.items[1];
        LOG(EVENT_TOOL_FINISHED, .tool_finished = {second, RESULT_OK, .output = "second result"});
        talk_finish(RESULT_CANCELLED, "first result");
        talk_prompt("go on");
        ASSERT_IN_ORDER(request_text(), "\"one\"", "\"two\"", "\"one\"", "first result", "\"two\"",
                        "second result", "go on");
    }
    ASSERT_TEXT(pluck(dig(messages(), "2.content"), NULL, "is_error"), "true false");
}

Test(transcript, a_result_that_the_log_has_lost_is_unknown_f5)
{
    EACH_API (api) {
        ANSWER("{'bash':'make'}");
        talk_prompt("go on");
        ASSERT_IN_ORDER(request_text(), "make", "its outcome is unknown", "go on");
    }
}

Test(transcript, no_empty_reply_prompt_or_result_is_sent_f6)
{
    static const char *const empty[] = {"{}", "{'text':' \\n'}", "{'thinking':'Hmm'}"};
    EACH_API (api) {
        size_t count = json_count(messages());
        for (size_t i = 0; i < ARRAY_COUNT(empty); i++) {
            ANSWER(empty[i]);
            cr_assert_null(talk.end.failure);
            talk_prompt(" ");
            cr_assert_eq(json_count(messages()), ++count);
        }
        ANSWER("{'thinking':'Touch it','text':'\\n\\n','bash':'touch a'}");
        talk_finish(RESULT_OK, "");
        ASSERT_IN_ORDER(request_text(), "(empty message)", "Touch it", "touch a", "(no output)");
        ASSERT_LACKS(wire.body, "Hmm");
    }
}

Test(transcript, reasoning_goes_back_after_a_restart_and_only_to_its_own_model_f7)
{
    EACH_API (api) {
        ANSWER("{'thinking':'Pondering','text':'Looking','bash':'ls'}");
        ASSERT_TEXT(talk.thought, "Pondering");
        ASSERT_LACKS(ENDED("replay"), "Looking");
        ASSERT_LACKS(ENDED("replay"), "command");
        talk_finish(RESULT_OK, "a.c");
        talk_restart();
        ASSERT_HAS(request_text(), "Pondering");

        talk.settings.model = "test/other";
        ASSERT_LACKS(request_text(), "Pondering");
        ASSERT_HAS(wire.body, "Looking");

        ANSWER("'Other'");
        talk_prompt("and you?");
        talk.settings.model = "test/mock";
        ASSERT_LACKS(request_text(), "Pondering");
    }
}

Test(transcript, reasoning_is_left_out_after_a_change_of_context_or_api_f7)
{
    EACH_API (api) {
        ANSWER("{'thinking':'Pondering','bash':'ls'}");
        talk_finish(RESULT_OK, "a.c");
        talk.settings.api = api % API_ANTHROPIC + 1;
        ASSERT_LACKS(request_text(), "Pondering");

        talk.settings.api = api;
        context_event_t context = *transcript_context(talk.transcript);
        LOG(EVENT_CONTEXT, .context = context);
        ASSERT_HAS(request_text(), "Pondering");
        LOG(EVENT_CONTEXT, .context = {"Be thorough.", context.tools});
        ASSERT_LACKS(request_text(), "Pondering");
    }
}

Test(transcript, a_reply_with_nothing_opaque_has_no_replay)
{
    EACH_API (api) {
        ANSWER("{'text':'Looking','bash':'ls'}");
        ASSERT_TEXT(ENDED("replay"), "null");
    }
}

Test(transcript, the_stored_form_of_a_replay_is_read_and_one_that_does_not_fit_is_ignored)
{
#define REPLAY(parts) "{'api':'anthropic','parts':[{'item':{'type':'redacted_thinking'}}" parts "]}"
    static const char *const replays[] = {REPLAY(",{'text':2}"),
                                          REPLAY(",{'text':3}"),
                                          REPLAY(""),
                                          REPLAY(",{'text':-1}"),
                                          REPLAY(",{'text':1},{'text':1}"),
                                          REPLAY(",{'text':2},{'call':true}"),
                                          "nonsense"};
    for (size_t i = 0; i < ARRAY_COUNT(replays); i++) {
        talk_begin(API_ANTHROPIC);
        LOG(EVENT_TEXT, .text = {"m", 0, "é"});
        LOG(EVENT_MESSAGE_ENDED,
            .message_ended = {"m", "test/mock", .replay = talk_json(replays[i])});
        talk_prompt("more");
        ASSERT_TEXT(pluck(dig(messages(), "1.content"), NULL, "type"),
                    i ? "text" : "redacted_thinking text");
    }
}

Test(transcript, a_reused_call_id_goes_out_once_f8)
{
    EACH_API (api) {
        for (int round = 0; round < 3; round++) {
            ANSWER("{'calls':[{'name':'read','id':'call_0'},{'name':'read','id':'call_0'}]}");
            ASSERT_TEXT(CALLED("model_id"), "call_0 call_0");
            talk_finish(RESULT_OK, "text");
        }
        cr_assert_eq(test_count(request_text(), "\"call_0\""), 2);
        cr_assert_eq(test_count(wire.body, "\"troupe_"), 10);
    }
}

Test(transcript, an_id_or_a_name_that_the_api_would_refuse_is_replaced)
{
    const char *long_id = "call_0123456789_0123456789_0123456789_0123456789";
    talk_begin(API_CHAT);
    ANSWER("{'calls':[{'name':'my.tool é','id':'functions.read:0'},{'name':'read','id':%s}]}",
           long_id);
    talk_finish(RESULT_ERROR, "no");
    ASSERT_IN_ORDER(talk_peek(), "functions.read:0", "my_tool___", long_id);
    talk.settings.model = "test/other";
    ASSERT_LACKS(talk_peek(), long_id);
    talk.settings.api = API_ANTHROPIC;
    ASSERT_LACKS(request_text(), "functions.read:0");
    ASSERT_HAS(wire.body, long_id);
}

Test(transcript, a_model_that_imitates_our_ids_cannot_make_two_alike)
{
    talk_begin(API_CHAT);
    ANSWER("{'calls':[{'name':'read','id':''}]}");
    talk_finish(RESULT_OK, "text");
    const char *ours = dig_text(messages(), "-1.tool_call_id");
    ANSWER("{'calls':[{'name':'read','id':%s}]}", ours);
    talk_finish(RESULT_OK, "text");
    cr_assert_eq(test_count(request_text(), ours), 2);
}

Test(transcript, a_shell_prompt_is_told_as_what_the_user_ran)
{
    EACH_API (api) {
        ANSWER("'Hi'");
        LOG(EVENT_PROMPT, .turn = ++talk.turn, .prompt = {.text = "make test", .shell = true});
        LOG(.type = EVENT_TURN_STARTED);
        LOG(EVENT_TOOL_CALLED, .tool_called = {"c", "bash", .input = "{}"});
        cr_assert_null(transcript_shell_result(talk.transcript));
        LOG(EVENT_TOOL_FINISHED, .tool_finished = {"c", RESULT_ERROR, .output = "1 failed"});
        cr_assert_eq(transcript_shell_result(talk.transcript)->status, RESULT_ERROR);

        talk_prompt("why?");
        cr_assert_null(transcript_shell_result(talk.transcript));
        ASSERT_TEXT(dig_text(messages(), "-2.role"), "user");
        ASSERT_IN_ORDER(wire.body, "The user ran", "make test", "1 failed", "why?");
    }
}

Test(transcript, images_and_files_go_in_each_apis_form)
{
    static const char *const forms[] = {
        [API_CHAT] = "{'type':'image_url','image_url':{'url':'data:image/png;base64,QUJD'}}",
        [API_RESPONSES] = "'image_url':'data:image/png;base64,QUJD'}",
        [API_ANTHROPIC] = "'source':{'type':'base64','media_type':'image/png','data':'QUJD'}"};
    attachment_t items[] = {{.type = "image/png", .data = "QUJD"},
                            {.name = "a.c", .text = "int a;"}};
    EACH_API (api) {
        LOG(EVENT_PROMPT, .turn = ++talk.turn, .prompt = {"", .attachments = LIST_ONE(items)});
        LOG(.type = EVENT_TURN_STARTED);
        cr_assert_eq(json_count(dig(messages(), "-1.content")), 1);
        LOG(EVENT_PROMPT, .turn = ++talk.turn, .prompt = {"see", .attachments = {items, 2, 0}});
        LOG(.type = EVENT_TURN_STARTED);
        ASSERT_TEXT(dig_text(messages(), "-1.content.0.text"),
                    "see\n\n<file name=\"a.c\">\nint a;\n</file>");

        ANSWER("{'calls':[{'name':'read'},{'name':'read'}]}");
        LIST_EACH (call, &talk.open_calls)
            LOG(EVENT_TOOL_FINISHED,
                .tool_finished = {*call, RESULT_OK, "", .attachments = LIST_ONE(items)});
        cr_assert_eq(test_count(request_text(), talk_json(forms[api])), 4, "%s", wire.body);
    }
}

Test(transcript, an_image_past_anthropics_limit_does_not_block_the_session)
{
    char *data = memset(arena_alloc(test_arena(), 10 * MIB + 2), 'A', 10 * MIB + 1);
    attachment_t image = {.type = "image/png", .data = data};
    talk_begin(API_ANTHROPIC);
    LOG(EVENT_PROMPT, .turn = ++talk.turn, .prompt = {"see", .attachments = LIST_ONE(&image)});
    LOG(.type = EVENT_TURN_STARTED);
    ASSERT_HAS(dig_text(messages(), "-1.content.0.text"), "limit of 10 MiB");
    cr_assert_gt(transcript_size(talk.transcript), 10 * MIB);
}

Test(transcript, no_request_ends_with_the_models_own_words)
{
    talk_begin(API_ANTHROPIC);
    ANSWER("'Done'");
    talk_ask();
    cr_assert_null(wire.open);
    talk_wait(0);
    ASSERT_FAILS(false, "nothing for the model to answer");
}

static void take_a_step(uint64_t *seed)
{
    static const char *const replies[] = {
        "'Text'",
        "{}",
        "{'thinking':'Alone'}",
        "{'thinking':'Hmm','text':'größe','bash':'ls'}",
        "{'text':' ','calls':[{'name':'read','id':'same'},{'name':'grep','id':'same'}]}",
        "{'calls':[{'name':'read','id':'','input':'{'}]}",
        "{'thinking':'Cut','text':'Half','bash':'never','cut':true}",
    };
    ANSWER(replies[test_random(seed, ARRAY_COUNT(replies))]);
    bool goes_on = (talk.open_calls.count || talk.end.failure) && test_random(seed, 3);
    talk_finish(goes_on ? RESULT_OK : RESULT_CANCELLED, test_random(seed, 2) ? "out" : "");
    if (!goes_on)
        talk_prompt(test_random(seed, 4) ? "more" : "");
    if (!test_random(seed, 3))
        talk_restart();
}

Test(transcript, each_request_is_accepted_and_only_appends_to_the_one_before_g4)
{
    for (uint64_t first = 1; first <= 8; first++) {
        EACH_API (api) {
            uint64_t seed = first;
            for (int step = 0; step < 20; step++) {
                const char *before = request_text();
                take_a_step(&seed);
                cr_assert(strncmp(request_text(), before, strlen(before) - strlen("]}")) == 0,
                          "seed %d, step %d", (int)first, step);
            }
            ASSERT_LACKS(wire.body, "Half");
        }
    }
}
