/* What an editor sees of its own turns, and how it stops them. */
#include "tests/e2e/scene.h"
#include "tests/support/acp.h"

static const char *last_output(acp_t *acp)
{
    return dig_text(acp_updates(acp, "tool_call_update"), "-1.content.0.content.text");
}

HOST_TEST(acp_turns, every_update_of_a_turn_precedes_its_response)
{
    HOST_CONFIG("{'mode':'auto','models':{'openai/mock':{'context':9000,"
                "'price':{'input':1000,'output':2000}}}}");
    MODEL_SCRIPT("[{'thinking':'Hm','text':'One\u2028','bash':'echo hi'}, 'Two', 'Three']");
    acp_t *acp = acp_open("{'_meta':{'troupe':true}}");
    const char *id = acp_new(acp);

    int64_t first = acp_prompt(acp, id, "first");
    ASSERT_TEXT(acp_outcome(acp, first), "end_turn");
    ASSERT_TEXT(dig_text(acp->heard, "-1.id"), "2");
    ASSERT_TEXT(dig_text(acp_updates(acp, "usage_update"), "-1"),
                test_json("{'sessionUpdate':'usage_update','used':11,'size':9000,"
                          "'cost':{'amount':0.024,'currency':'USD'}}"));
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "second")), "end_turn");

    ASSERT_TEXT(acp_story(acp), "#1 | thought:Hm | agent:One\u2028 | tool:echo hi | completed | "
                                "agent:Two | #2 | agent:Three | #3");
    ASSERT_LACKS(acp->command->out, "\u2028");
    ASSERT_TEXT(last_output(acp), "```\nhi\n```");
    ASSERT_TEXT(pluck(acp_updates(acp, "session_info_update"), NULL, "title"), "first");
    ASSERT_TEXT(pluck(acp_received(acp, "_troupe/turn/status"), NULL, "params.status"),
                "running completed running completed");
}

HOST_TEST(acp_turns, prompts_sent_at_once_run_and_are_answered_in_order_g2)
{
    MODEL_SCRIPT("['A', 'B', 'C']");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    acp_prompt(acp, id, "a");
    acp_prompt(acp, id, "b");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "c")), "end_turn");
    ASSERT_TEXT(acp_story(acp), "#1 | agent:A | #2 | agent:B | #3 | agent:C | #4");
    ASSERT_TEXT(model_heard(-1, "user"), "a|b|c");
    cr_assert_eq(json_count(acp_received(acp, "_troupe/turn/status")), 0);
}

HOST_TEST(acp_turns, one_session_does_not_wait_for_another)
{
    MODEL_SCRIPT("{'slow':[" SLOW_TEXT "], '':['Quick']}");
    acp_t *acp = acp_open("{}");
    int64_t slow = acp_prompt(acp, acp_new(acp), "slow");
    ACP_AWAIT_TEXT(acp, "Hel");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, acp_new(acp), "other")), "end_turn");
    scene_release();
    ASSERT_TEXT(acp_outcome(acp, slow), "end_turn");
}

HOST_TEST(acp_turns, a_slow_key_command_holds_up_only_its_own_prompt)
{
    const char *command =
        FORMAT("cd '%s'; echo x >> asked; " SH_AWAIT("go") "; echo " MODEL_KEY, test_path(""));
    HOST_CONFIG("{'providers':{'own':{'api':'openai-chat','base_url':%s,'key_command':%s}}}",
                model_url("/v1"), command);
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    ACP_CALL(acp, "session/set_config_option",
             "{'sessionId':%s,'configId':'model','value':'own/mock'}", id);
    int64_t dropped = acp_prompt(acp, id, "dropped");
    EVENTUALLY(test_exists("asked"));
    acp_notify(acp, "$/cancel_request", "{'requestId':%i}", dropped);
    ASSERT_HAS(acp_outcome(acp, dropped), "-32800");
    int64_t slow = acp_prompt(acp, id, "slow");

    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, acp_new(acp), "other")), "end_turn");
    scene_release();
    ASSERT_TEXT(acp_outcome(acp, slow), "end_turn");
    ASSERT_TEXT(pluck(host_events(id), "prompt", "text"), "slow");
}

HOST_TEST(acp_turns, calls_have_kinds_locations_and_diffs_and_a_plan_is_a_plan)
{
    HOST_CONFIG("{'mode':'auto'}");
    test_write("a", "one\ntwo");
    MODEL_SCRIPT(
        "[{'calls':[{'name':'plan','input':{'entries':[{'content':'Go','status':'pending'}]}},"
        "{'name':'read','input':{'path':'a','offset':2}},"
        "{'name':'edit','input':{'path':'a','old':'two','new':'2'}},"
        "{'name':'write','input':{'path':'b','content':'new'}},"
        "{'name':'edit','input':{'path':'a','old':'absent','new':'x'}}]}]");
    acp_t *acp = acp_open("{}");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, acp_new(acp), "work")), "end_turn");

    json_object *calls = acp_updates(acp, "tool_call");
    ASSERT_TEXT(pluck(calls, NULL, "kind"), "read edit edit edit");
    ASSERT_TEXT(dig_text(calls, "0.locations"),
                test_json("[{'path':%s,'line':2}]", test_path("a")));
    ASSERT_TEXT(dig_text(calls, "1.rawInput.old"), "two");
    json_object *done = where(acp_updates(acp, "tool_call_update"), "status", "completed");
    const char *diff = "[{'type':'diff','path':%s,'oldText':%S,'newText':%s}]";
    ASSERT_TEXT(dig_text(done, "1.content"), test_json(diff, test_path("a"), "one\ntwo", "one\n2"));
    ASSERT_TEXT(dig_text(done, "2.content"), test_json(diff, test_path("b"), NULL, "new"));
    ASSERT_HAS(last_output(acp), "a is unchanged");
    ASSERT_TEXT(dig_text(acp_updates(acp, "plan"), "0.entries.0.content"), "Go");
}

HOST_TEST(acp_turns,
          a_commands_output_shows_while_it_runs_also_to_a_late_editor_and_without_the_key)
{
    HOST_CONFIG("{'mode':'auto'}");
    test_write("key", MODEL_KEY);
    MODEL_SCRIPT("[{'bash':%s}]", "cat key; printf ' ```early '; head -c 15 key; " SH_AWAIT("go"));
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    int64_t turn = acp_prompt(acp, id, "work");
    EVENTUALLY(strstr(last_output(acp), " ```early \n````"));

    acp_t *late = acp_open("{}");
    acp_load(late, id);
    EVENTUALLY(strstr(last_output(late), "early"));
    ASSERT_LACKS(late->command->out, "sk-test");
    scene_release();
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    cr_assert_eq(count_of(host_events(id), "tool.printed"), 0);
}

HOST_TEST(acp_turns, endless_output_comes_as_a_short_end_and_never_to_run_json)
{
    HOST_CONFIG("{'mode':'auto'}");
    MODEL_SCRIPT("[{'bash':'while seq 30000; do echo $((++n)); sleep 0.02; done'}]");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    command_t *run = TROUPE_START("run", "--json", "-s", id, "work");
    EVENTUALLY(json_count(acp_updates(acp, "tool_call_update")) > 20);
    cr_assert_lt(strlen(last_output(acp)), 9 * KIB);
    acp_cancel(acp, id);
    ASSERT_LACKS(ASSERT_EXIT(run, 4)->out, "tool.printed");
}

HOST_TEST(acp_turns, images_files_and_links_reach_the_model)
{
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    ACP_CALL(acp, "session/prompt",
             "{'sessionId':%s,'prompt':[{'type':'text','text':'see'},"
             "{'type':'resource_link','name':'b','uri':%s},{'type':'text','text':' and '},"
             "{'type':'resource','resource':{'uri':'file:///c','text':'INSIDE'}},"
             "{'type':'image','mimeType':'image/png','data':'" ACP_PNG "'}]}",
             id, "file:///a%20b");
    ASSERT_TEXT(dig_text(host_await(id, "prompt", 1), "text"), "see /a b and /c");
    ASSERT_HAS(model_heard(-1, "user"), "INSIDE");
    ASSERT_HAS(model_heard(-1, "user"), "data:image/png;base64," ACP_PNG);
}

HOST_TEST(acp_turns, a_failed_turn_is_an_error_and_a_cut_or_refused_reply_says_why)
{
    const char *cut = test_json("{'text':'Lo','reason':'length'}");
    MODEL_SCRIPT("{'bad':[%j, {'status':401,'text':'Revoked'}], 'long':[%j, %j, %j],"
                 " '':[{'reason':'content_filter'}]}",
                 cut, cut, cut, cut);
    acp_t *acp = acp_open("{}");
    const char *outcome = acp_outcome(acp, acp_prompt(acp, acp_new(acp), "bad"));
    ASSERT_HAS(outcome, "-32603 ");
    ASSERT_HAS(outcome, "Revoked");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, acp_new(acp), "long")), "max_tokens");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, acp_new(acp), "other")), "refusal");
}

HOST_TEST(acp_turns, a_retry_is_a_notice_and_a_new_message)
{
    MODEL_SCRIPT("[[{'text':'Hel','cut':true}, 'Hello']]");
    acp_t *acp = acp_open("{'session':{'notices':{}}}");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, acp_new(acp), "hi")), "end_turn");
    ASSERT_TEXT(acp_story(acp), "#1 | agent:Hel | agent:Hello | #2");
    cr_assert_eq(json_count(acp_updates(acp, "notice")), 1);
}

HOST_TEST(acp_turns, a_cancel_stops_a_prompt_that_the_host_has_yet_to_accept)
{
    MODEL_SCRIPT("[{'hang':true}]");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    host_signal("registry", SIGSTOP);
    int64_t turn = acp_prompt(acp, id, "work");
    acp_cancel(acp, id);
    ACP_CALL(acp, "initialize", "{'protocolVersion':1}");
    host_signal("registry", SIGCONT);

    ASSERT_TEXT(acp_outcome(acp, turn), "cancelled");
    ASSERT_TEXT(scene_endings(id), "1 stopped user");
    MODEL_SCRIPT("[]");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "next")), "end_turn");
}

HOST_TEST(acp_turns, a_cancel_stops_the_running_turn_and_only_this_editors_queued_ones)
{
    const char *id = scene_in_command();
    acp_t *acp = acp_open("{}");
    acp_load(acp, id);
    PROMPT("-s", id, "theirs");
    int64_t own = acp_prompt(acp, id, "ours");
    acp_cancel(acp, id);
    acp_cancel(acp, id);

    ASSERT_TEXT(acp_outcome(acp, own), "cancelled");
    ACP_AWAIT_TEXT(acp, "Interrupted");
    host_await(id, "turn.ended", 3);
    ASSERT_TEXT(scene_endings(id), "3 stopped user, 1 stopped user, 2 completed");
    cr_assert_eq(test_count(acp_story(acp), "Interrupted"), 1);
}

HOST_TEST(acp_turns, a_cancel_that_comes_before_the_load_is_answered_stops_the_running_turn)
{
    const char *id = scene_in_command();
    acp_t *acp = acp_open("{}");
    host_signal("registry", SIGSTOP);
    int64_t load = acp_send_load(acp, id);
    acp_cancel(acp, id);
    ACP_CALL(acp, "initialize", "{'protocolVersion':1}");
    host_signal("registry", SIGCONT);

    ASSERT_TEXT(acp_outcome(acp, load), "ok");
    host_await(id, "turn.ended", 1);
    ASSERT_TEXT(scene_endings(id), "1 stopped user");
}

HOST_TEST(acp_turns, a_cancel_during_a_request_withdraws_it)
{
    MODEL_SCRIPT("[{'bash':'touch ran'}]");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    int64_t turn = acp_prompt(acp, id, "work");
    json_object *request = acp_await(acp, "session/request_permission", 1);
    acp_cancel(acp, id);
    acp_choose(acp, request, "allow");

    ASSERT_TEXT(acp_outcome(acp, turn), "cancelled");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "next")), "end_turn");
    ASSERT_TEXT(pluck(host_events(id), "request.closed", "answer"), "null");
    cr_assert_not(test_exists("ran"));
}

HOST_TEST(acp_turns, cancelling_a_prompts_request_stops_that_turn_alone)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    int64_t first = acp_prompt(acp, id, "first");
    int64_t second = acp_prompt(acp, id, "second");
    host_await(id, "prompt", 2);
    acp_notify(acp, "$/cancel_request", "{'requestId':%i}", second);
    ASSERT_TEXT(acp_outcome(acp, second), "cancelled");
    scene_release();
    ASSERT_TEXT(acp_outcome(acp, first), "end_turn");
}

HOST_TEST(acp_turns, a_prompt_rides_through_a_crash_of_the_whole_host_g9)
{
    MODEL_SCRIPT("[[{'text':'First','hang':true}, 'Second']]");
    acp_t *acp = acp_open("{}");
    int64_t turn = acp_prompt(acp, acp_new(acp), "work");
    ACP_AWAIT_TEXT(acp, "First");
    host_crash_all();
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    ASSERT_TEXT(acp_story(acp),
                "#1 | agent:First | agent:*Server restarted; continuing* | agent:Second | #2");
}

HOST_TEST(acp_turns, a_prompt_whose_acceptance_is_lost_runs_once_and_is_not_echoed_g1)
{
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    host_signal("registry", SIGSTOP);
    int64_t turn = acp_prompt(acp, id, "work");
    ACP_CALL(acp, "initialize", "{'protocolVersion':1}");
    kill(acp->command->pid, SIGSTOP);
    host_crash("broker");
    host_signal("registry", SIGCONT);
    kill(acp->command->pid, SIGCONT);

    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    ASSERT_TEXT(acp_story(acp), "#1 | #3 | agent:done | #2");
    ASSERT_TEXT(scene_endings(id), "1 completed");
}

HOST_TEST(acp_turns, after_down_only_new_work_starts_the_host)
{
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    const char *other = acp_new(acp);
    TROUPE_OK("down");
    ASSERT_TEXT(acp_outcome(acp, acp_send(acp, "session/close", "{'sessionId':%s}", other)), "ok");
    cr_assert_eq(host_pid("supervisor"), 0);
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "work")), "end_turn");
}
