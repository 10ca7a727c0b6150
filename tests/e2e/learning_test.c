/* What an executor learns from a server's refusals, and that the turn goes on. */
#include "tests/e2e/inspect.h"

#define FIRST_GIF "R0lGODlhLWZpcnN0"
#define SECOND_GIF "R0lGODlhLWxhdGVy"
#define THIRD_GIF "R0lGODlhLXRoaXJk"

static const char *last_path(void)
{
    return dig_text(json_at(model_requests(), model_request_count() - 1), "path");
}

static void configure_provider(const char *name)
{
    HOST_CONFIG("{'mode':'auto','executors':1,'providers':{%s:{'base_url':%s}}}", name,
                model_url("/keyless/v1"));
}

static const char *filler(int size)
{
    return FORMAT("%0*d", size, 0);
}

HOST_TEST(learning, refusals_cost_no_try_and_are_remembered_for_the_model_across_a_restart)
{
    configure_provider("lab");
    MODEL_SCRIPT("{'$server':{'refuses':['chat','summary']}, '':['Hello']}");
    json_object *events = TROUPE_LINES("run", "--json", "-m", "lab/gpt-5", "first");
    ASSERT_TEXT(pluck(events, "text", "text"), "Hello");
    ASSERT_TEXT(pluck(events, "turn.released", "reason"), "");
    cr_assert_eq(model_request_count(), 3);

    host_crash("executor-1");
    TROUPE_OK("run", "-m", "lab/gpt-5", "second");
    cr_assert_eq(model_request_count(), 4);
    ASSERT_HAS(last_path(), "/responses");
    ASSERT_TEXT(dig_text(model_body(-1), "reasoning.effort"), "medium");

    MODEL_SCRIPT("[]");
    TROUPE_OK("run", "-m", "lab/other", "third");
    ASSERT_HAS(last_path(), "/chat/completions");
}

HOST_TEST(learning, a_server_that_refuses_many_things_takes_the_first_prompt)
{
    MODEL_SCRIPT("{'$server':{'refuses':['effort','max_tokens','stream_options','roles','ids'],"
                 "            'afford':3010,'tools':9},"
                 " '':['Unused', {'bash':'echo x >> ran'}, 'Hello']}");
    TROUPE_OK("run", "--mode", "auto", "--shell", "true");
    const char *told = ASSERT_EXIT(TROUPE("run", "-c", "--effort", "max", "go"), 0)->err;
    ASSERT_HAS(told, "only 3010 tokens");
    ASSERT_HAS(told, "refuses the effort");
    ASSERT_TEXT(test_read("ran"), "x\n");
    ASSERT_TEXT(dig_text(model_body(-1), "max_completion_tokens"), "3010");
}

HOST_TEST(learning, a_refusal_that_its_cure_does_not_end_fails_the_turn)
{
    MODEL_SCRIPT("[{'status':402,'text':'You can only afford 3010.'}]");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "go"), 1)->err, "add credit");
    cr_assert_eq(model_request_count(), 2);
}

HOST_TEST(learning, a_reply_for_which_ollama_dropped_the_prompt_is_not_taken)
{
    configure_provider("ollama");
    MODEL_SCRIPT("[%s]", filler(20000));
    TROUPE_OK("run", "--name", "s", "first");

    MODEL_SCRIPT("{'$server':{'context':4096,'drops':true}, '':['Seen', 'Seen', 'Seen']}");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "s", "-m", "ollama/qwen3", "THE QUESTION"), 0)->err,
               "OLLAMA_CONTEXT_LENGTH");
    host_await("s", "context.compacted", 1);
    ASSERT_HAS(inspect_last_request(), "THE QUESTION");
    ASSERT_LACKS(inspect_last_request(), "How can I help?");
    ASSERT_LACKS(ASSERT_EXIT(TROUPE("run", "-s", "s", "more"), 0)->err, "OLLAMA_CONTEXT_LENGTH");
}

HOST_TEST(learning, a_configured_context_that_ollama_lacks_loses_no_prompt)
{
    HOST_CONFIG("{'providers':{'ollama':{'base_url':%s}},"
                "'models':{'ollama/qwen3':{'context':32768}}}",
                model_url("/keyless/v1"));
    MODEL_SCRIPT("{'$server':{'context':4096,'drops':true}}");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-m", "ollama/qwen3", filler(30000)), 1)->err,
               "OLLAMA_CONTEXT_LENGTH");
}

HOST_TEST(learning, a_context_that_is_too_small_can_be_raised_on_the_server)
{
    configure_provider("lab");
    MODEL_SCRIPT("{'$server':{'context':4096}}");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-m", "lab/mock", "go"), 0)->err, "--ctx-size");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-m", "lab/mock", filler(30000)), 1)->err, "too long");

    MODEL_SCRIPT("{'$server':{'context':65536}}");
    TROUPE_OK("run", "-m", "lab/mock", filler(30000));
}

HOST_TEST(learning, an_unexplained_refusal_is_an_overflow_only_for_a_request_of_a_new_size)
{
    HOST_CONFIG("{'executors':1}");
    MODEL_SCRIPT("{'first':[%s, [{'status':400,'text':'Zu lang'}, 'THE SUMMARY']],"
                 " 'second':['Hi', {'status':400,'text':'Nein'}]}",
                 filler(30000));
    TROUPE_OK("run", "--name", "grown", "first");
    TROUPE_OK("run", "-s", "grown", "more");
    host_await("grown", "context.compacted", 1);

    TROUPE_OK("run", "--name", "taken", ARENA_CONCAT(test_arena(), "second ", filler(60000)));
    size_t count = model_request_count();
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "taken", "more"), 1)->err, "Nein");
    cr_assert_eq(model_request_count(), count + 1);

    /* A size counts at once, though it is stored later. */
    MODEL_SCRIPT("['Hi', {'calls':[{'name':'glob','input':{'pattern':'x'}}]},"
                 " {'status':400,'text':'Nein'}]");
    TROUPE_OK("run", "--name", "quick", "third");
    count = model_request_count();
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "quick", filler(90000)), 1)->err, "Nein");
    cr_assert_eq(model_request_count(), count + 2);
}

static void write_images(void)
{
    test_write("a.gif", "GIF89a-first");
    test_write("b.gif", "GIF89a-later");
    test_write("c.gif", "GIF89a-third");
}

HOST_TEST(learning, a_refused_image_is_dropped_alone_and_the_turn_goes_on)
{
    write_images();
    const char *bad = test_json("{'status':400,'text':'Could not process image'}");
    MODEL_SCRIPT("[{'calls':[{'name':'read','input':{'path':'b.gif'}},"
                 "           {'name':'read','input':{'path':'c.gif'}}]}, [%j, %j, 'Seen']]",
                 bad, bad);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-f", "a.gif", "compare"), 0)->err,
               "An image is left out");
    const char *results = model_heard(-1, "tool");
    TROUPE_OK("down");

    TROUPE_OK("run", "-c", "go on");
    ASSERT_HAS(inspect_last_request(), FIRST_GIF);
    ASSERT_LACKS(inspect_last_request(), SECOND_GIF);
    ASSERT_HAS(inspect_last_request(), THIRD_GIF);
    ASSERT_HAS(results, "An image was here");
    ASSERT_TEXT(model_heard(-1, "tool"), results);
}

HOST_TEST(learning, an_unrelated_refusal_drops_no_image_and_a_model_that_takes_none_drops_all)
{
    write_images();
    MODEL_SCRIPT("[{'status':400,'text':'Odd field'}]");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-f", "a.gif", "-f", "b.gif", "compare"), 1)->err,
               "Odd field");
    size_t count = model_request_count();

    MODEL_SCRIPT("{'$server':{'refuses':['images']}}");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-c", "again"), 0)->err, "2 images are left out");
    ASSERT_HAS(dig_text(model_body((int)count), "messages"), FIRST_GIF);
    ASSERT_HAS(dig_text(model_body((int)count), "messages"), SECOND_GIF);
    ASSERT_LACKS(inspect_last_request(), "R0lGODlh");
    cr_assert_eq(model_request_count(), count + 2);
}
