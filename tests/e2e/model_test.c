/* Real executors against the scripted model, which refuses what the real APIs refuse. */
#include "proto/wire/limits.h"
#include "tests/e2e/inspect.h"

#define PROVIDER(api) "{'api':'" api "','base_url':%s,'key_env':'OPENAI_API_KEY','stall':%s}"
#define PRICE "{'price':{'input':3,'output':15,'cached':0.5}}"

/* A loop over one model for each API. */
#define EACH_MODEL(model) for (const char *const *at = models, *model; (model = *at); at++)

static const char *const models[] = {"chat/mock", "responses/mock", "messages/mock", NULL};

static void configure(const char *stall)
{
    const char *url = model_url("/v1");
    HOST_CONFIG("{'mode':'auto','providers':{'chat':%j,'responses':%j,'messages':%j},"
                "'models':{'chat/mock':" PRICE ",'responses/mock':" PRICE ",'messages/mock':" PRICE
                "}}",
                test_json(PROVIDER("openai-chat"), url, stall),
                test_json(PROVIDER("openai-responses"), url, stall),
                test_json(PROVIDER("anthropic"), url, stall));
}

/* The model's name is the prompt too, so that the script counts each model's attempts apart. */
static json_object *run_turn(const char *model)
{
    return TROUPE_LINES("run", "--json", "-m", model, model);
}

HOST_TEST(model, each_api_runs_calls_and_counts_their_cost_on_one_connection)
{
    configure("5m");
    test_write("a.txt", "apple\n");
    MODEL_SCRIPT("[{'text':'größe ','split':1,'bash':'echo $((6 * 7))',"
                 "  'calls':[{'name':'read','input':{'path':'a.txt'}}],"
                 "  'usage':{'input':1000,'output':100}},"
                 " {'text':'日本','usage':{'input':3000,'cached':2000,'output':100}}]");
    EACH_MODEL (model) {
        json_object *events = run_turn(model);
        ASSERT_TEXT(pluck_joined(events, "text", "text", ""), "größe 日本");
        ASSERT_TEXT(pluck(events, "tool.finished", "status"), "ok ok");
        ASSERT_HAS(inspect_last_request(), "apple");
        ASSERT_TEXT(pluck(events, "turn.ended", "usage.input"), "4000");
        ASSERT_TEXT(pluck(events, "turn.ended", "cost"), "0.01");
        ASSERT_TEXT(dig_text(model_requests(), "-1.connection"),
                    dig_text(model_requests(), "-2.connection"));
    }
}

HOST_TEST(model, reasoning_outlasts_down_and_goes_to_no_other_model)
{
    configure("5m");
    MODEL_SCRIPT("[{'thinking':'Pondering','bash':'true'}, 'One', 'Two', 'Three']");
    EACH_MODEL (model) {
        ASSERT_TEXT(pluck_joined(run_turn(model), "thought", "text", ""), "Pondering");
        const char *before = inspect_last_request();
        TROUPE_OK("down");

        ASSERT_TEXT(TROUPE_OK("run", "-c", "more"), "Two\n");
        ASSERT_HAS(before, "Pondering");
        cr_assert(strncmp(inspect_last_request(), before, strlen(before) - strlen("]}")) == 0);

        ASSERT_TEXT(TROUPE_OK("run", "-c", "-m", at[1] ? at[1] : models[0], "and you?"), "Three\n");
        ASSERT_LACKS(inspect_last_request(), "Pondering");
    }
}

HOST_TEST(model, cut_arguments_write_nothing_and_the_model_is_told)
{
    configure("5m");
    const char *reply = test_json("{'calls':[{'name':'write','id':'call_0','input':%s}]}",
                                  "{\"path\":\"a\",\"content\":\"hel");
    MODEL_SCRIPT("[%j, %j]", reply, reply);
    EACH_MODEL (model) {
        ASSERT_TEXT(pluck(run_turn(model), "tool.finished", "status"), "error error");
        cr_assert_eq(test_count(inspect_last_request(), "its arguments are cut off"), 2);
        cr_assert_not(test_exists("a"));
    }
}

HOST_TEST(model, a_cut_reply_is_tried_again_and_leaves_no_trace)
{
    configure("5m");
    MODEL_SCRIPT(
        "[[{'text':'Halfway','bash':'touch never','cut':true}, {'bash':'true'}], 'Whole']");
    EACH_MODEL (model) {
        json_object *events = run_turn(model);
        ASSERT_HAS(pluck(events, "notice", "text"), "cut off");
        cr_assert_eq(count_of(events, "message.ended"), 2);
        ASSERT_LACKS(inspect_last_request(), "Halfway");
        cr_assert_not(test_exists("never"));
    }
}

HOST_TEST(model, a_stalled_stream_is_hung_up_on_and_tried_again)
{
    configure("2s");
    MODEL_SCRIPT("[[{'raw':': ping\\n\\n','hang':true}, 'Awake']]");
    EACH_MODEL (model) {
        json_object *events = run_turn(model);
        ASSERT_HAS(pluck(events, "notice", "text"), "stalled");
        ASSERT_TEXT(pluck(events, "text", "text"), "Awake");
    }
    EVENTUALLY(model_abandoned_count() >= 3);
}

HOST_TEST(model, tries_have_a_ceiling_and_the_turn_fails_in_the_providers_words)
{
    MODEL_SCRIPT("[{'status':503,'text':'out of chips','headers':{'retry-after':'0'}}]");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "go"), 1)->err, "out of chips");
    cr_assert_eq(model_request_count(), MODEL_TRY_COUNT_MAX);
}

HOST_TEST(model, retry_after_replaces_the_back_off_and_a_stop_ends_the_wait)
{
    MODEL_SCRIPT("[{'status':429,'headers':{'retry-after':'7200'}}]");
    const char *id = PROMPT("go");
    json_object *released = host_await(id, "turn.released", 1);
    int64_t wait_ms = json_int(released, "until", 0) - json_int(released, "time", 0);
    cr_assert(wait_ms > 7100 * SECOND_MS && wait_ms < 7300 * SECOND_MS);

    TROUPE_OK("stop", id);
    ASSERT_TEXT(pluck(host_events(id), "turn.ended", "status"), "stopped");
    cr_assert_eq(model_request_count(), 1);
}

HOST_TEST(model, a_rate_limit_outlasts_its_executor_and_holds_back_only_that_account)
{
    HOST_CONFIG("{'executors':1}");
    MODEL_SCRIPT("{'first':[{'status':429,'headers':{'retry-after':'7200'}}],'':['Hi']}");
    host_await(PROMPT("first"), "turn.released", 1);
    host_crash("executor-1");

    const char *id = PROMPT("second");
    json_object *released = host_await(id, "turn.released", 1);
    cr_assert_leq(json_int(released, "until", 0) - json_int(released, "time", 0), 60 * SECOND_MS);
    cr_assert(json_flag(released, "unsent"));
    ASSERT_HAS(pluck(host_events(id), "notice", "text"), "has set a rate limit");
    cr_assert_eq(model_request_count(), 1);

    cr_assert_eq(count_of(run_turn("anthropic/mock"), "turn.released"), 0);
    ASSERT_TEXT(SH("grep -rlF " MODEL_KEY " . || true", .cwd = host_path("state/executor-1")), "");
    command_setenv("OPENAI_API_KEY", "sk-of-another-account");
    cr_assert_eq(count_of(run_turn("openai/mock"), "turn.released"), 0);
    cr_assert_eq(model_request_count(), 3);
}

HOST_TEST(model, only_a_short_rate_limit_holds_back_the_other_models_of_its_account)
{
    HOST_CONFIG("{'executors':1}");
    MODEL_SCRIPT("{'quota':[{'status':429,'headers':{'retry-after':'3600'}}],"
                 " 'burst':[{'status':429,'headers':{'retry-after':'59'}}],'':['Hi']}");
    host_await(PROMPT("--model", "openai/big", "quota"), "turn.released", 1);
    cr_assert_eq(count_of(run_turn("openai/small"), "turn.released"), 0);

    host_await(PROMPT("--model", "openai/small", "burst"), "turn.released", 1);
    json_object *released = host_await(PROMPT("--model", "openai/other", "go"), "turn.released", 1);
    cr_assert(json_flag(released, "unsent"));
    cr_assert_eq(model_request_count(), 3);
}

HOST_TEST(model, the_turns_that_a_rate_limit_held_back_go_on_when_it_ends)
{
    HOST_CONFIG("{'executors':1}");
    MODEL_SCRIPT("{'first':[[{'status':429,'headers':{'retry-after':'1'}}, 'One']],'':['Two']}");
    const char *id = PROMPT("first");
    int64_t until = json_int(host_await(id, "turn.released", 1), "until", 0);

    json_object *events = TROUPE_LINES("run", "--json", "second");
    cr_assert_geq(strtoll(pluck(events, "turn.ended", "time"), NULL, 10), until - 10);
    ASSERT_EXIT(TROUPE("wait", id), 0);
    cr_assert_eq(model_request_count(), 3);
}

HOST_TEST(model, a_lasting_failure_ends_the_turn_at_once_and_shows_no_key_g5)
{
    MODEL_SCRIPT("[[{'status':401,'text':'Wrong key: " MODEL_KEY "'},"
                 "  {'status':429,'type':'insufficient_quota'}, {'raw':'<html>Sign in'}, 'Hi']]");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "go"), 1)->err, "Wrong key: [redacted]");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-c", "go"), 1)->err, "add credit");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-c", "go"), 1)->err, "a web page");
    ASSERT_TEXT(TROUPE_OK("run", "-c", "go"), "Hi\n");
    cr_assert_eq(model_request_count(), 4);
}

HOST_TEST(model, the_user_is_told_once_of_an_image_that_is_too_large_for_the_api)
{
    configure("5m");
    test_write("large.gif", FORMAT("GIF89a%*s", 8 * MIB, ""));
    MODEL_SCRIPT("[{'bash':'true'}, 'Done']");

    command_t *run = TROUPE("run", "--name", "s", "-m", "messages/mock", "-f", "large.gif", "look");
    TROUPE_OK("run", "-s", "s", "again");

    ASSERT_HAS(ASSERT_EXIT(run, 0)->err, "past its API's limit of 10 MiB");
    cr_assert_eq(json_count(where(host_events("s"), "type", "notice")), 1);
    ASSERT_HAS(inspect_last_request(), "An image is left out here");
    ASSERT_LACKS(ASSERT_EXIT(TROUPE("run", "-m", "chat/mock", "-f", "large.gif", "see"), 0)->err,
                 "limit");
}

HOST_TEST(model, images_from_the_user_and_from_a_tool_reach_the_model)
{
    configure("5m");
    test_write("mine.gif", "GIF89a-mine-");
    test_write("read.gif", "GIF89a-read-");
    MODEL_SCRIPT("[{'calls':[{'name':'read','input':{'path':'read.gif'}}]}]");
    EACH_MODEL (model) {
        TROUPE_OK("run", "-m", model, "-f", "mine.gif", "compare");
        ASSERT_HAS(inspect_last_request(), "R0lGODlhLW1pbmUt");
        ASSERT_HAS(inspect_last_request(), "R0lGODlhLXJlYWQt");
    }
}
