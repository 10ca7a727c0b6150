/* What a transcript makes of a logged summary. */
#include "tests/unit/model/talk.h"

TestSuite(summary, .fini = talk_end, .timeout = 60);

static const char *sent(void)
{
    return pluck(dig(talk_request(), "messages"), NULL, "content");
}

Test(summary, one_of_the_released_build_is_followed_by_the_turn_s_request)
{
    talk_begin(API_CHAT);
    talk_prompt("THE JOB");
    ANSWER("{'bash':'true'}");
    talk_finish(RESULT_OK, "THE RESULT");
    LOG(EVENT_COMPACTED, .compacted = {.summary = "THE GIST"});

    ASSERT_HAS(sent(), "THE GIST");
    ASSERT_HAS(sent(), "<said>\nTHE JOB");
    ASSERT_LACKS(sent(), "THE RESULT");
}

Test(summary, one_of_the_released_build_is_not_followed_by_a_subagent_s_output)
{
    talk_begin(API_CHAT);
    talk.turn++;
    LOG(EVENT_PROMPT, .prompt = {.text = "About 150.", .origin = ORIGIN_AGENT});
    LOG(.type = EVENT_TURN_STARTED);
    ANSWER("{'bash':'true'}");
    talk_finish(RESULT_OK, "");
    LOG(EVENT_COMPACTED, .compacted = {.summary = "THE GIST"});

    ASSERT_LACKS(sent(), "About 150.");
}

Test(summary, every_api_takes_a_kept_reply_whose_call_and_result_were_cut)
{
    const char *text = FORMAT("START%9000dEND", 0);
    EACH_API (api) {
        ANSWER("{'thinking':'Hm','calls':[{'name':'write','input':{'path':'a.c','content':%s}}]}",
               text);
        talk_finish(RESULT_OK, text);
        LOG(EVENT_COMPACTED, .compacted = {.summary = "THE GIST", .kept = {true, 1}, .room = 500});

        const char *request = json_text(test_arena(), talk_request());
        ASSERT_HAS(request, "a.c");
        ASSERT_HAS(request, "left out of this copy of the call");
        ASSERT_HAS(request, "left out to fit the context");
        ASSERT_LACKS(request, FORMAT("%500s", ""));
    }
}

static const char *roles(void)
{
    return pluck(dig(talk_request(), "messages"), NULL, "role");
}

Test(summary, a_prompt_follows_kept_calls_that_have_lost_their_reasoning_and_stays_there)
{
    talk_begin(API_ANTHROPIC);
    ANSWER("{'thinking':'Hm','bash':'true'}");
    talk_finish(RESULT_OK, "ONE");
    LOG(EVENT_COMPACTED, .compacted = {.summary = "THE GIST", .kept = {true, 1}});
    ASSERT_TEXT(roles(), "user assistant user user");

    /* The scripted model takes its thinking back only after the same messages. */
    ANSWER("{'thinking':'Pondering','bash':'true'}");
    talk_finish(RESULT_OK, "TWO");
    ASSERT_TEXT(roles(), "user assistant user user assistant user");
    ASSERT_HAS(wire.body, "Pondering");
}

Test(summary, a_prompt_follows_another_model_s_calls_only_for_one_that_needs_it)
{
    talk_begin(API_CHAT);
    ANSWER("{'bash':'true'}");
    talk_finish(RESULT_OK, "ONE");
    talk.settings.model = "test/other";
    ASSERT_TEXT(roles(), "system user assistant tool");
    talk.settings.model = "test/gemini-3-pro";
    ASSERT_TEXT(roles(), "system user assistant tool user");
}
