/* Just below each limit and far past it, with a cap on the memory of every process. Other limits
 * are tested beside what they limit. */
#include "proto/wire/limits.h"
#include "tests/support/acp.h"
#include "tests/support/mcp.h"

#include <sys/resource.h>
#include <sys/stat.h>

enum { BELOW_SIZE = CONTENT_SIZE_MAX - MIB, DEPTH_PROMISED = 200 };

/* Not the address space, which a store's map counts against; and not under ASan, whose shadow
 * counts against both. */
static void start_capped(void)
{
#ifndef __SANITIZE_ADDRESS__
    cr_assert_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){1024 * MIB, 1024 * MIB}), 0);
#endif
    TROUPE_OK("up");
}

static const char *times(const char *part, size_t count)
{
    size_t size = strlen(part);
    char *text = arena_alloc(test_arena(), size * count + 1);
    for (size_t at = 0; at < size * count; at++)
        text[at] = part[at % size];
    return text;
}

static const char *nested(size_t depth)
{
    return FORMAT("%s1%s", times("[", depth), times("]", depth));
}

/* Short as text, and gigabytes if it were parsed. */
static const char *crowded(void)
{
    return FORMAT("[%s{}]", times("{},", 2 * MIB));
}

static void assert_nobody_died(void)
{
    json_object *actors = host_actors();
    cr_assert_eq(json_count(where(actors, "restarts", "0")), json_count(actors));
}

static void assert_fails(command_t *command, const char *limit)
{
    ASSERT_HAS(ASSERT_EXIT(command, 1)->err, limit);
    assert_nobody_died();
}

HOST_TEST(limits, a_prompt_of_just_the_limit_reaches_the_model_and_survives_an_export)
{
    start_capped();
    const char *text = times("x", CONTENT_SIZE_MAX);

    TROUPE_OK("run", "-", .input = text);

    cr_assert_eq(strlen(model_heard(0, "user")), CONTENT_SIZE_MAX);
    TROUPE_OK("-c", "\"$0\" export | \"$0\" import -", TROUPE_PROGRAM, .program = "sh");
    assert_fails(TROUPE("run", "-", "x", .input = text), "32 MiB");
    assert_fails(TROUPE("import", "/dev/zero"), "256 MiB");
}

HOST_TEST(limits, images_that_take_a_request_past_its_limit_give_way_to_a_summary)
{
    test_write("a.gif", ARENA_CONCAT(test_arena(), "GIF89a", times("x", 17 * MIB)));
    const char *look = test_json("{'name':'read','input':{'path':'a.gif'}}");
    MODEL_SCRIPT("{'<record>':['THE SUMMARY'], 'THE SUMMARY':['Seen'], '':[{'calls':[%j,%j,%j]}]}",
                 look, look, look);

    command_t *run = ASSERT_EXIT(TROUPE("run", "look"), 0);

    ASSERT_HAS(run->err, "has been summarised");
    ASSERT_HAS(model_heard(-1, "tool"), "An image was here, for which the context has no room");
}

HOST_TEST(limits, a_reply_works_below_the_limit_and_fails_at_once_far_past_it)
{
    start_capped();
    MODEL_SCRIPT("{'below':[%s], 'past':[{'chunks':[%s],'repeat':100}]}", times("x", BELOW_SIZE),
                 times("x", MIB));

    cr_assert_eq(strlen(TROUPE_OK("run", "below")), BELOW_SIZE + 1);
    assert_fails(TROUPE("run", "past"), "32 MiB");
    cr_assert_eq(model_request_count(), 2);
}

static command_t *run_into_event(const char *member)
{
    const char *body = FORMAT("data: {\"choices\":[{\"delta\":{\"content\":\"Hi\"}}]}\n\n"
                              "data: {\"a\":%s}\n\ndata: [DONE]\n\n",
                              member);
    MODEL_SCRIPT("[{'raw':%s}]", body);
    return TROUPE("run", "go");
}

HOST_TEST(limits, on_json_hold_in_a_models_stream)
{
    start_capped();

    ASSERT_EXIT(run_into_event(nested(DEPTH_PROMISED)), 0);
    assert_fails(run_into_event(nested(MIB)), "256 levels");
    assert_fails(run_into_event(crowded()), "250000 objects");
}

static const char *result_of_call(const char *member)
{
    MODEL_SCRIPT("[{'calls':[{'name':'plan','input':%s}]}]",
                 test_json("{'entries':[],'a':%j}", member));
    TROUPE_OK("run", "go");
    return model_heard(-1, "tool");
}

HOST_TEST(limits, on_json_fail_only_the_call_and_what_is_within_them_can_be_imported)
{
    start_capped();

    ASSERT_LACKS(result_of_call(nested(JSON_DEPTH_MAX - 1)), "limit");
    test_write("saved", TROUPE_OK("export"));
    TROUPE_OK("import", "saved");
    ASSERT_HAS(result_of_call(nested(JSON_DEPTH_MAX)), "256 levels");
    ASSERT_HAS(result_of_call(crowded()), "250000 objects");
}

HOST_TEST(limits, on_json_hold_in_a_config_and_an_import)
{
    start_capped();
    HOST_CONFIG("{'a':%j}", nested(DEPTH_PROMISED));
    TROUPE_OK("run", "go");

    assert_fails(TROUPE("import", "-", .input = nested(MIB)), "256 levels");
    assert_fails(TROUPE("import", "-", .input = crowded()), "250000 objects");
    HOST_CONFIG("{'a':%j}", nested(MIB));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "go"), 1)->err, "256 levels");
    HOST_CONFIG("{/* \" */ 'a':%j}", crowded());
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "go"), 1)->err, "250000 objects");
}

static const char *outcome_with(acp_t *acp, const char *id, const char *meta)
{
    return acp_outcome(
        acp, acp_send(acp, "session/prompt",
                      "{'sessionId':%s,'prompt':[{'type':'text','text':'go','_meta':{'a':%j}}]}",
                      id, meta));
}

HOST_TEST(limits, hold_for_an_editor_which_can_go_on_afterwards)
{
    start_capped();
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);

    ASSERT_HAS(outcome_with(acp, id, nested(MIB)), "256 levels");
    ASSERT_HAS(outcome_with(acp, id, crowded()), "250000 objects");
    command_type(acp->command, test_json("{'jsonrpc':'2.0','id':null,'method':'a','params':['%j",
                                         times("x", CONTENT_SIZE_MAX)));
    AWAIT_OUT(acp->command, "32 MiB");
    command_type(acp->command, "\n");

    ASSERT_TEXT(outcome_with(acp, id, nested(DEPTH_PROMISED)), "end_turn");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, times("x", BELOW_SIZE))), "end_turn");
    assert_nobody_died();
}

static const char *notices_with_server(const char *script)
{
    mcp_config(test_json("'command':'sh','args':['-c',%s]", script));
    return mcp_notices(mcp_turn());
}

#define PING "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}"

HOST_TEST(limits, stop_a_server_that_floods_with_requests)
{
    start_capped();

    ASSERT_HAS(notices_with_server("yes '" PING "'"), "100 requests in a second");
    assert_nobody_died();
}

static const char *answer_of_agent(const char *script)
{
    HOST_CONFIG("{'agents':{'mine':{'command':'sh','args':['-c',%s]}},'hosting':{'start':500}}",
                script);
    return ASSERT_EXIT(TROUPE("run", "--agent", "mine", "go"), 1)->err;
}

HOST_TEST(limits, stop_an_agent_that_passes_one)
{
    start_capped();
    test_write("deep", FORMAT("%s\n", nested(MIB)));

    ASSERT_HAS(answer_of_agent("cat deep; exec sleep 999"), "256 levels");
    ASSERT_HAS(answer_of_agent("cat /dev/zero"), "32 MiB");
    ASSERT_HAS(answer_of_agent("yes '" PING "'"), "1000 messages unread");
    assert_nobody_died();
}

HOST_TEST(limits, leave_out_a_server_whose_tools_are_too_many_with_the_others)
{
    buf_t tools = {0};
    for (int64_t number = 0; number < 700; number++) {
        json_put_comma(&tools);
        json_format(&tools, "{'name':'t%i','inputSchema':{}}", number);
    }
    const char *list = test_json("{'first':{'tools':[%j]}}", buf_finish(&tools, test_arena()));
    test_write("a.tools", list);
    test_write("b.tools", list);
    test_write("c.tools", list);
    HOST_CONFIG("{'mcpServers':{'a':{%j},'b':{%j},'c':{%j}}}", mcp_stdio("a", ""),
                mcp_stdio("b", ""), mcp_stdio("c", ""));

    const char *session = mcp_turn();

    ASSERT_HAS(mcp_notices(session), "limit of 2000");
    cr_assert_eq(test_count(pluck(host_events(session), "tools.listed", "tools"), "mcp__"), 1400);
}

HOST_TEST(limits, a_reply_in_many_pieces_takes_room_in_step_with_its_size)
{
    MODEL_SCRIPT("[{'chunks':['0123456789'],'repeat':20000}]");

    cr_assert_eq(strlen(TROUPE_OK("run", "go")), 200000 + 1);

    struct stat store;
    cr_assert_eq(stat(host_path("state/registry/data.mdb"), &store), 0);
    cr_assert_lt(store.st_size, 2 * MIB);
}

HOST_TEST(limits, a_client_that_stops_reading_holds_nobody_up_and_then_misses_nothing)
{
    start_capped();
    const char *text = times("0123456789abcde\n", 4 * KIB);
    MODEL_SCRIPT("[{'chunks':[%s],'repeat':100}]", text);
    command_t *run = TROUPE_START("-c", "\"$0\" run --name talk go | { " SH_AWAIT("go") "; cat; }",
                                  TROUPE_PROGRAM, .program = "sh");
    model_body(0);

    TROUPE_OK("wait", "talk");
    test_write("go", "");

    cr_assert(strcmp(ASSERT_EXIT(run, 0)->out, times(text, 100)) == 0);
}
