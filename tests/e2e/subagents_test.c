/* The `agent` tool. A script is chosen by a word of a session's first prompt. */
#include "proto/wire/limits.h"
#include "tests/e2e/inspect.h"
#include "tests/e2e/replies.h"
#include "tests/support/host.h"

#define AGENT(prompt) "{'name':'agent','input':{'prompt':'" prompt "'}}"
#define BACKGROUND_AGENT(prompt)                                                                   \
    "{'name':'agent','input':{'prompt':'" prompt "','background':true}}"

HOST_TEST(subagents, several_run_side_by_side_through_a_crash_and_each_last_reply_is_a_result)
{
    MODEL_SCRIPT("{'ROOT':[" CALLS(AGENT("ONE") "," AGENT(
        "TWO")) "],"
                "'ONE':[{'text':'On it','bash':'echo x >> one; " SH_AWAIT(
                    "go") "'}, 'First'],"
                          "'TWO':[{'bash':'echo x >> two; " SH_AWAIT("go") "'}, 'Second']}");
    const char *id = PROMPT("--mode", "auto", "ROOT");
    EVENTUALLY(test_exists("one") && test_exists("two"));
    host_crash_all();
    test_write("go", "");

    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(model_heard(-1, "tool"), "First|Second");
    ASSERT_TEXT(test_read("one"), "x\n");
    ASSERT_TEXT(dig_text(host_show(inspect_subagent(id, 1)), "parent"), id);
    ASSERT_TEXT(pluck(host_events(inspect_subagent(id, 2)), "prompt", "origin"), "agent");
    cr_assert_eq(count_of(host_events(id), "turn.interrupted"), 0);
    ASSERT_TEXT(dig_text(TROUPE_JSON("show", "--json"), "id"), id);
}

HOST_TEST(subagents, G21_a_request_from_two_levels_down_is_answered_at_the_root_and_heard_once)
{
    MODEL_SCRIPT("{'ROOT':[" CALLS(AGENT("MIDDLE")) "],'MIDDLE':[" CALLS(
        AGENT("LEAF")) "],"
                       "'LEAF':[{'bash':'touch made'}, {'bash':'rm made'}]}");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--name", "root", "--deny", "bash(rm *)", "ROOT"), 3)->err,
               "touch made");
    host_crash_all();
    ASSERT_TEXT(dig_text(host_show("root"), "status"), "waiting");
    const char *request = dig_text(host_show("root"), "requests.0.request");
    TROUPE_OK("answer", "root", "allow");

    ASSERT_EXIT(TROUPE("wait", "root"), 0);
    TROUPE_OK("answer", "root", "allow", "--request", request);
    cr_assert(test_exists("made"));
    ASSERT_TEXT(pluck(host_events("--all"), "request.closed", "answer"), "allow");
}

HOST_TEST(subagents, G10_a_denial_stops_the_parent_that_waits_and_its_other_subagents)
{
    MODEL_SCRIPT("{'ROOT':[" CALLS(AGENT("ASKS") "," AGENT(
        "HANGS")) "],"
                  "'ASKS':[{'bash':'touch made'}],'HANGS':[{'hang':true}]}");
    ASSERT_EXIT(TROUPE("run", "--name", "root", "ROOT"), 3);
    TROUPE_OK("answer", "root", "deny");
    ASSERT_EXIT(TROUPE("wait", "root"), 4);
    ASSERT_TEXT(pluck(host_events("--all"), "turn.ended", "status"), "stopped stopped stopped");
    ASSERT_TEXT(pluck(host_events("root"), "tool.finished", "status"), "cancelled cancelled");
}

HOST_TEST(subagents, one_in_the_background_wakes_its_parent_once_with_its_reply)
{
    MODEL_SCRIPT("{'ROOT':[" CALLS(
        BACKGROUND_AGENT("LATER")) "],'LATER':[{'wait':'go','text':'Found it'}]}");
    TROUPE_OK("run", "--name", "root", "ROOT");
    host_crash_all();
    test_write("go", "");
    host_await("root", "turn.ended", 2);
    ASSERT_TEXT(pluck(host_events("root"), "prompt", "origin"), "user agent");
    ASSERT_HAS(model_heard(-1, "user"), "Found it");
}

HOST_TEST(subagents, G10_a_stop_reaches_one_in_the_background_and_it_stays_stopped)
{
    MODEL_SCRIPT("{'ROOT':[" CALLS(
        BACKGROUND_AGENT("LATER")) "],'LATER':[{'bash':'echo $$ > pid; sleep 999'}]}");
    TROUPE_OK("run", "--mode", "auto", "--name", "root", "ROOT");
    pid_t pid = test_await_pid("pid");
    TROUPE_OK("stop", "root");
    cr_assert_neq(kill(pid, 0), 0);
    host_crash_all();

    ASSERT_EXIT(TROUPE("wait", inspect_subagent("root", 1)), 4);
    ASSERT_TEXT(pluck(host_events("root"), "prompt", "origin"), "user");
}

HOST_TEST(subagents, G29_a_pause_holds_them_too)
{
    MODEL_SCRIPT(
        "{'ROOT':[" CALLS(AGENT("CHILD")) "],'CHILD':[{'wait':'go','bash':'touch made'}]}");
    const char *id = PROMPT("--mode", "auto", "ROOT");
    const char *child = inspect_subagent(id, 1);
    model_body(1);
    TROUPE_OK("pause", id);
    test_write("go", "");
    host_await(child, "turn.released", 1);
    ASSERT_TEXT(dig_text(host_show(child), "status"), "paused");
    cr_assert(!test_exists("made"));
    TROUPE_OK("unpause", id);
    ASSERT_EXIT(TROUPE("wait", id), 0);
    cr_assert(test_exists("made"));
}

HOST_TEST(subagents, G30_what_they_spend_counts_in_the_budget_above_them)
{
    HOST_CONFIG("{'mode':'auto','models':{'openai/mock':{'price':{'input':100000,'output':0}}}}");
    MODEL_SCRIPT("{'ROOT':[" CALLS(
        AGENT("CHILD")) "],'CHILD':[{'bash':'true'},{'bash':'true'},{'bash':'true'}]}");
    ASSERT_EXIT(TROUPE("run", "--name", "root", "--max-cost", "3", "ROOT"), 5);
    cr_assert_eq(model_request_count(), 3);
    ASSERT_TEXT(dig_text(host_show("root"), "cost"), "3");
}

HOST_TEST(subagents, their_depth_is_bounded)
{
    MODEL_SCRIPT("[" CALLS(AGENT("again")) "]");
    TROUPE_OK("run", "again");
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 1 + AGENT_DEPTH_MAX);
    ASSERT_HAS(pluck(host_events("--all"), "tool.finished", "output"), "which is the limit");
}

HOST_TEST(subagents, their_number_is_bounded_and_a_failure_is_a_result)
{
    buf_t calls = {0};
    for (int i = 0; i <= AGENT_COUNT_MAX; i++) {
        json_put_comma(&calls);
        json_format(&calls, AGENT("CHILD"));
    }
    MODEL_SCRIPT("{'ROOT':[{'calls':[%j]}],'CHILD':[{'status':401,'text':'no such key'}]}",
                 buf_finish(&calls, test_arena()));
    TROUPE_OK("run", "ROOT");
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 1 + AGENT_COUNT_MAX);
    ASSERT_HAS(model_heard(-1, "tool"), "no such key");
    ASSERT_HAS(model_heard(-1, "tool"), "which is the limit");
}

HOST_TEST(subagents, a_request_from_the_background_does_not_cut_a_later_run_short)
{
    MODEL_SCRIPT("{'JOB':[{'bash':'true'}],'':[%j, 'Started', 'Next']}",
                 test_json(CALLS(BACKGROUND_AGENT("JOB"))));
    const char *id = PROMPT("ROOT");
    host_await(id, "request.opened", 1);

    command_t *run = ASSERT_EXIT(TROUPE("run", "-s", id, "more"), 0);
    ASSERT_TEXT(run->out, "Next\n");
    ASSERT_EXIT(TROUPE("wait", id), 3);
}

HOST_TEST(wait, with_tasks_it_waits_for_a_subagent_and_the_turn_that_this_wakes)
{
    MODEL_SCRIPT("{'BOSS':[{'calls':[{'name':'agent','input':{'prompt':'HELPER',"
                 "'background':true}}]}, 'Started', {'bash':'touch woken'}],"
                 "'HELPER':[{'bash':'" SH_AWAIT("go") "'}]}");
    const char *id = PROMPT("--mode", "auto", "BOSS");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("wait", id), 0)->err, "1 subagent still running");
    ASSERT_EXIT(TROUPE("wait", id, "--tasks", "--timeout", "0"), 124);
    command_t *wait = TROUPE_START("wait", id, "--tasks");
    test_write("go", "");
    ASSERT_TEXT(ASSERT_EXIT(wait, 0)->err, "");
    cr_assert(test_exists("woken"));
}
