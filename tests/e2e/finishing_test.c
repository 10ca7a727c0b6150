/* A turn ends done or says that it is not: unfinished replies, refusals, loops and outages. */
#include "tests/e2e/inspect.h"

#define CUT "{'text':'Half','reason':'length'}"
#define BUSY "{'status':503,'text':'out of chips','headers':{'retry-after':'0'}}"
#define RESTART "{'calls':[{'name':'bash','input':{'command':'exit 1','background':true}}]}"

static const char *endings(const char *session)
{
    return pluck(host_events(session), "turn.ended", "reason");
}

static const char *times(int count, const char *reply)
{
    const char *list = reply;
    while (--count)
        list = ARENA_CONCAT(test_arena(), list, ",", reply);
    return test_json(list);
}

HOST_TEST(finishing, an_unfinished_reply_is_asked_again_twice_in_a_row_at_most)
{
    MODEL_SCRIPT("[['', {'thinking':'Hm'}, {'bash':'true'}], " CUT ", '<tool_call>{}', 'Whole']");
    TROUPE_OK("run", "--mode", "auto", "--name", "s", "go");
    ASSERT_TEXT(dig_text(host_show("s"), "reply"), "Whole");
    ASSERT_HAS(inspect_last_request(), "<troupe>Your reply had a tool call written as text");

    MODEL_SCRIPT("[%j]", times(9, "{'bash':'touch never','reason':'length'}"));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--mode", "auto", "go"), 1)->err, "limit on output");
    cr_assert_eq(model_request_count(), 6 + 3);
    cr_assert_not(test_exists("never"));
}

HOST_TEST(finishing, a_reply_whose_call_the_provider_could_not_parse_is_asked_again)
{
    MODEL_SCRIPT("[{'text':'I will run it.','reason':'malformed_function_call'}, 'Whole']");
    TROUPE_OK("run", "--name", "s", "go");
    ASSERT_TEXT(dig_text(host_show("s"), "reply"), "Whole");
    ASSERT_HAS(inspect_last_request(), "<troupe>The provider could not parse");
}

HOST_TEST(finishing, a_refused_turn_runs_no_more_calls_and_stays_out_of_later_requests)
{
    MODEL_SCRIPT("['Hi', {'bash':'echo "
                 "FOUND','calls':[{'name':'write','input':{'path':'a.c','content':''}}]},"
                 " {'bash':'touch never','reason':'content_filter'}]");
    TROUPE_OK("run", "--mode", "auto", "--name", "s", "HARMLESS");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "s", "DECLINED"), 1)->err, "refused");
    ASSERT_TEXT(endings("s"), "null refusal");
    cr_assert_not(test_exists("never"));

    MODEL_SCRIPT("[]");
    for (int round = 0; round < 2; round++) {
        TROUPE_OK("run", "-s", "s", "other");
        ASSERT_HAS(inspect_last_request(), "HARMLESS");
        ASSERT_HAS(inspect_last_request(), "You changed a.c");
        ASSERT_LACKS(inspect_last_request(), "DECLINED");
        ASSERT_LACKS(inspect_last_request(), "FOUND");
        TROUPE_OK("down");
    }
}

HOST_TEST(finishing, a_refused_turn_gives_no_reply_and_leaves_no_note_once_it_is_rewound)
{
    MODEL_SCRIPT("['Hi', {'bash':'true'}, {'text':'Half','reason':'content_filter'}]");
    TROUPE_OK("run", "--mode", "auto", "--name", "s", "HARMLESS");
    ASSERT_EXIT(TROUPE("run", "-s", "s", "DECLINED"), 1);
    ASSERT_TEXT(dig_text(host_show("s"), "reply"), "Hi");

    MODEL_SCRIPT("[]");
    TROUPE_OK("run", "-s", "s", "other");
    ASSERT_HAS(inspect_last_request(), "provider's policy");
    TROUPE_OK("rewind", "s", "--chat", "--turn", "2");
    TROUPE_OK("run", "-s", "s", "other");
    ASSERT_LACKS(inspect_last_request(), "provider's policy");
}

HOST_TEST(finishing, a_loop_across_wake_ups_fails_and_nothing_wakes_the_session_after_it)
{
    MODEL_SCRIPT("[%j]", times(20, RESTART ",'Started'"));
    const char *id = PROMPT("--mode", "auto", "go");
    EVENTUALLY(strstr(endings(id), "loop"));
    host_await(id, "task.ended", 8);

    ASSERT_HAS(ASSERT_EXIT(TROUPE("wait", id), 1)->err, "loop");
    cr_assert_eq(model_request_count(), 15);
    cr_assert_eq(test_count(inspect_last_request(), "the same call 3 times"), 1);
}

HOST_TEST(finishing, a_detached_turn_waits_out_an_outage_with_few_notices)
{
    MODEL_SCRIPT("[[%j, 'Back']]", times(20, BUSY));
    const char *id = PROMPT("go");
    TROUPE_OK("wait", id);
    cr_assert_eq(count_of(host_events(id), "notice"), 9);

    MODEL_SCRIPT("[{'status':503,'text':'out of chips','headers':{'retry-after':'999999'}}]");
    id = PROMPT("go");
    json_object *released = host_await(id, "turn.released", 1);
    cr_assert_leq(json_int(released, "until", 0) - json_int(released, "time", 0),
                  SECOND_MS * 6 * 3600);
    host_crash("registry");
    ASSERT_TEXT(dig_text(host_show(id), "retry_at"), dig_text(released, "until"));
    ASSERT_HAS(TROUPE_OK("ls"), "out of chips");
    ASSERT_HAS(TROUPE_OK("show", id), "out of chips");
}

static const char *models_asked(void)
{
    return pluck(model_requests(), NULL, "body.model");
}

HOST_TEST(finishing, a_turn_stays_on_its_fallback_across_a_crash_and_the_next_does_not)
{
    MODEL_SCRIPT("[[%j, {'bash':'touch up; " SH_AWAIT("go") "'}]]", times(3, BUSY));
    const char *id = PROMPT("--mode", "auto", "--fallback", "anthropic/spare", "go");
    EVENTUALLY(test_exists("up"));
    host_crash(host_busy_executor());
    test_write("go", "");
    TROUPE_OK("wait", id);

    TROUPE_OK("run", "-s", id, "more");
    ASSERT_TEXT(models_asked(), "mock mock mock spare spare mock");
    ASSERT_HAS(pluck(host_events(id), "notice", "text"), "goes on with anthropic/spare");
}

HOST_TEST(finishing, fallbacks_with_no_price_or_a_bad_key_are_passed_over_in_a_subagent_too)
{
    const char *priced = test_json("{'price':{'input':1,'output':1}}");
    HOST_CONFIG("{'fallback':['openai/unpriced','openai/locked'],"
                "'models':{'openai/mock':%j,'openai/locked':%j}}",
                priced, priced);
    MODEL_SCRIPT("{'job':[[{'status':503,'headers':{'retry-after':'61'}}, {'status':401}, 'Back']],"
                 " '':[{'calls':[{'name':'agent','input':{'prompt':'job'}}]}]}");
    TROUPE_OK("run", "--mode", "auto", "--max-cost", "1", "go");
    ASSERT_TEXT(models_asked(), "mock mock locked mock mock");
}

HOST_TEST(finishing, a_fallback_that_is_down_too_does_not_keep_the_turn_from_its_own_model)
{
    HOST_CONFIG("{'fallback':['openai/spare'],'providers':{'openai':{'retry_for':'1m'}}}");
    MODEL_SCRIPT("[[%j, {'status':503,'headers':{'retry-after':'40'}}]]", times(3, BUSY));
    const char *id = PROMPT("go");
    host_await(id, "turn.fell_back", 2);
    ASSERT_TEXT(pluck(host_events(id), "turn.fell_back", "model"), "openai/spare openai/mock");
    ASSERT_HAS(pluck(host_events(id), "notice", "text"), "each try now asks them all");
}

HOST_TEST(finishing, a_turn_hears_of_the_outage_of_a_subagent_that_it_waits_for)
{
    MODEL_SCRIPT(
        "{'job':[[%j, 'Back']], '':[{'calls':[{'name':'agent','input':{'prompt':'job'}}]}]}",
        times(3, BUSY));
    const char *told = ASSERT_EXIT(TROUPE("run", "--mode", "auto", "go"), 0)->err;
    cr_assert_eq(test_count(told, "out of chips"), 1);
}

HOST_TEST(finishing, replies_that_break_off_use_up_the_budget_in_a_subagent_too)
{
    const char *priced = test_json("{'price':{'input':1000,'output':0}}");
    HOST_CONFIG("{'mode':'auto','models':{'openai/mock':%j,'anthropic/mock':%j}}", priced, priced);
    MODEL_SCRIPT("[{'text':'Half','cut':true,'usage':{'input':600}}]");
    ASSERT_EXIT(TROUPE("run", "--name", "s", "-m", "anthropic/mock", "--max-cost", "1", "go"), 5);
    cr_assert_eq(model_request_count(), 2);
    ASSERT_TEXT(dig_text(host_show("s"), "usage.input"), "1200");

    /* Chat Completions counts only at the end, so this is estimated, and is not in the cost. */
    MODEL_SCRIPT("{'job':[{'text':'Half','cut':true}],"
                 " '':[{'calls':[{'name':'agent','input':{'prompt':'job'}}]}]}");
    ASSERT_EXIT(TROUPE("run", "--name", "parent", "--max-cost", "1", "go"), 5);
    cr_assert_eq(model_request_count(), 2 + 2);
    ASSERT_TEXT(dig_text(host_show("parent"), "cost"), "0.01");
}
