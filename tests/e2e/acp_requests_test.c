/* Permissions and questions in editors (G11, G21, G23, G24, G25). */
#include "tests/e2e/hosted.h"
#include "tests/support/acp.h"
#include "tests/support/mcp.h"

#define PERMISSION "session/request_permission"
#define FORMS "{'elicitation':{'form':{}}}"
#define QUESTION                                                                                   \
    "{'calls':[{'name':'ask','input':{'question':'Colour?','options':['teal','red']}}]}"

HOST_TEST(acp_requests, a_request_shows_the_diff_and_always_adds_its_rule)
{
    test_write("a", "one\n");
    MODEL_SCRIPT("[{'calls':[{'name':'edit','input':{'path':'a','old':'one','new':'1'}}]}]");
    acp_t *acp = acp_open("{}");
    int64_t turn = acp_prompt(acp, acp_new(acp), "work");
    json_object *request = acp_await(acp, PERMISSION, 1);
    ASSERT_TEXT(dig_text(request, "params.toolCall.content"),
                test_json("[{'type':'diff','path':%s,'oldText':%s,'newText':%s}]", test_path("a"),
                          "one\n", "1\n"));
    ASSERT_TEXT(pluck(dig(request, "params.options"), NULL, "kind"),
                "allow_once allow_always allow_always reject_once");
    ASSERT_TEXT(pluck(dig(request, "params.options"), NULL, "optionId"),
                "allow always session deny");

    acp_choose(acp, request, "always");
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    ASSERT_TEXT(test_read("a"), "1\n");
    ASSERT_HAS(TROUPE_OK("rules"), "edit(");
    cr_assert_eq(json_count(acp_received(acp, "$/cancel_request")), 0);
}

HOST_TEST(acp_requests, a_terminal_and_an_editor_both_offer_a_hosted_agents_always)
{
    hosted_config("", "");
    command_t *run = TROUPE_START("run", "--agent", "mine", "--name", "it",
                                  STEPS("{'ask':'deploy'}", "{'answers':1}"), .pty = true);
    AWAIT_OUT(run, "[y/a/n]");

    acp_t *acp = acp_open("{}");
    acp_load(acp, dig_text(host_show("it"), "id"));
    json_object *request = acp_await(acp, PERMISSION, 1);
    ASSERT_TEXT(pluck(dig(request, "params.options"), NULL, "kind"),
                "allow_once allow_always reject_once");
    acp_choose(acp, request, "always");
    ASSERT_EXIT(run, 0);
    ASSERT_TEXT(hosted_answers(), "ever");
}

HOST_TEST(acp_requests, a_request_shows_the_whole_command_and_a_denial_stops_the_turn)
{
    MODEL_SCRIPT("[{'bash':%s}]", "touch a\ntouch b");
    acp_t *acp = acp_open("{}");
    int64_t turn = acp_prompt(acp, acp_new(acp), "work");
    json_object *request = acp_await(acp, PERMISSION, 1);
    ASSERT_HAS(dig_text(request, "params.toolCall.content.0.content.text"), "touch a\ntouch b");
    acp_choose(acp, request, "deny");
    ASSERT_TEXT(acp_outcome(acp, turn), "cancelled");
    cr_assert_not(test_exists("a"));
}

HOST_TEST(acp_requests, the_first_answer_wins_and_is_withdrawn_from_the_others_g23)
{
    MODEL_SCRIPT("[" SLOW_CALL "]");
    acp_t *first = acp_open("{}");
    const char *id = acp_new(first);
    int64_t turn = acp_prompt(first, id, "work");
    json_object *request = acp_await(first, PERMISSION, 1);

    acp_t *second = acp_open("{}");
    ACP_CALL(second, "session/resume", "{'sessionId':%s,'cwd':%s}", id, test_path(""));
    acp_choose(second, acp_await(second, PERMISSION, 1), "allow");
    ASSERT_TEXT(dig_text(acp_await(first, "$/cancel_request", 1), "params.requestId"),
                dig_text(request, "id"));
    acp_choose(first, request, "deny");
    acp_load(first, id);

    scene_release();
    ASSERT_TEXT(acp_outcome(first, turn), "end_turn");
    ASSERT_TEXT(test_read("runs"), "x\n");
    cr_assert_eq(json_count(acp_received(first, PERMISSION)), 1);
}

HOST_TEST(acp_requests, what_is_no_answer_leaves_it_open_and_a_load_asks_again_g24)
{
    static const char *const results[] = {
        "{'outcome':{'outcome':'cancelled'}}",
        "{'outcome':{'outcome':'cancelled','optionId':'allow'}}",
        "{'outcome':{'outcome':'selected','optionId':'yes'}}",
        "null,'error':{'code':-32601,'message':'no'}",
        "7",
    };
    MODEL_SCRIPT("[{'bash':'touch ran'}]");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    int64_t turn = acp_prompt(acp, id, "work");
    for (size_t i = 0; i < ARRAY_COUNT(results); i++) {
        acp_answer(acp, acp_await(acp, PERMISSION, i + 1), results[i]);
        acp_load(acp, id);
        ASSERT_TEXT(dig_text(host_show(id), "status"), "waiting");
    }
    TROUPE_OK("answer", id, "allow");
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
}

HOST_TEST(acp_requests, an_editor_that_leaves_leaves_its_request_and_its_queue_g24)
{
    MODEL_SCRIPT("[{'text':'Next','bash':'touch ran'}]");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    acp_prompt(acp, id, "work");
    acp_await(acp, PERMISSION, 1);
    acp_prompt(acp, id, "more");
    acp_load(acp, id);
    command_close_input(acp->command);
    ASSERT_EXIT(acp->command, 0);

    TROUPE_OK("answer", id, "allow");
    TROUPE_OK("wait", id);
    ASSERT_TEXT(scene_endings(id), "1 completed, 2 completed");
}

HOST_TEST(acp_requests, a_request_is_asked_once_through_a_crash_and_a_second_load_g11)
{
    MODEL_SCRIPT("[{'bash':'touch ran'}]");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    int64_t turn = acp_prompt(acp, id, "work");
    json_object *request = acp_await(acp, PERMISSION, 1);
    acp_load(acp, id);
    host_crash_all();
    acp_choose(acp, request, "allow");

    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    cr_assert(test_exists("ran"));
    cr_assert_eq(json_count(acp_received(acp, PERMISSION)), 1);
}

HOST_TEST(acp_requests, a_subagents_request_is_put_to_its_parents_editor)
{
    MODEL_SCRIPT("{'job':[{'bash':'touch ran'}], "
                 "'':[{'calls':[{'name':'agent','input':{'prompt':'job'}}]}]}");
    acp_t *first = acp_open("{}");
    const char *id = acp_new(first);
    int64_t turn = acp_prompt(first, id, "work");
    ASSERT_HAS(dig_text(acp_await(first, PERMISSION, 1), "params.toolCall.title"), "touch ran");

    acp_t *second = acp_open("{}");
    ACP_CALL(second, "session/resume", "{'sessionId':%s,'cwd':%s}", id, test_path(""));
    acp_choose(second, acp_await(second, PERMISSION, 1), "allow");
    ASSERT_TEXT(acp_outcome(first, turn), "end_turn");
    cr_assert(test_exists("ran"));
    cr_assert_eq(test_count(acp_story(first), "completed"), 2);
}

HOST_TEST(acp_requests, a_question_is_a_form_where_the_editor_has_them_and_else_text_g24)
{
    MODEL_SCRIPT("[" QUESTION "]");
    acp_t *plain = acp_open("{}");
    const char *id = acp_new(plain);
    int64_t turn = acp_prompt(plain, id, "paint");
    ACP_AWAIT_TEXT(plain, FORMAT("troupe answer %s", id));
    ASSERT_HAS(acp_story(plain), "Colour?- teal- red");

    acp_t *acp = acp_open(FORMS);
    acp_load(acp, id);
    acp_answer(acp, acp_await(acp, "elicitation/create", 1), "{'action':'decline'}");
    ACP_AWAIT_TEXT(acp, "troupe answer");
    acp_load(acp, id);
    json_object *form = acp_await(acp, "elicitation/create", 2);
    ASSERT_TEXT(dig_text(form, "params.requestedSchema.properties.answer.enum.1"), "red");
    acp_answer(acp, form, "{'action':'accept','content':{'text':'mauve'}}");

    ASSERT_TEXT(acp_outcome(plain, turn), "end_turn");
    ASSERT_HAS(model_heard(-1, "tool"), "mauve");
    cr_assert_eq(json_count(acp_received(plain, "elicitation/create")), 0);
}

HOST_TEST(acp_requests, a_late_answer_to_a_question_becomes_one_prompt_with_all_of_it_g25)
{
    MODEL_SCRIPT("[" QUESTION ", 'Teal then', 'Red then']");
    acp_t *acp = acp_open(FORMS);
    const char *id = acp_new(acp);
    int64_t turn = acp_prompt(acp, id, "paint");
    json_object *form = acp_await(acp, "elicitation/create", 1);
    TROUPE_OK("answer", id, "teal");
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    acp_await(acp, "$/cancel_request", 1);

    for (int i = 0; i < 2; i++)
        acp_answer(acp, form, "{'action':'accept','content':{'answer':'red','text':'but dark'}}");
    ACP_AWAIT_TEXT(acp, "Red then");
    ASSERT_HAS(acp_story(acp), "user:[from answer]You asked: Colour?My answer: redbut dark");
    cr_assert_eq(count_of(host_events(id), "prompt"), 2);
}

HOST_TEST(acp_requests, a_prompt_brings_an_open_request_again_and_is_told_what_it_waits_for)
{
    MODEL_SCRIPT("[{'bash':'echo x >> a'}, {'bash':'echo y >> a'}]");
    ASSERT_EXIT(TROUPE("run", "--name", "it", "work"), 3);
    const char *id = dig_text(host_show("it"), "id");
    acp_t *acp = acp_open("{}");
    acp_load(acp, id);
    json_object *dropped = acp_await(acp, PERMISSION, 1);

    int64_t turn = acp_prompt(acp, id, "go on");
    acp_choose(acp, acp_await(acp, PERMISSION, 2), "allow");
    ASSERT_HAS(acp_said(acp, "agent_message_chunk"), "waits for an answer");
    ASSERT_HAS(acp_said(acp, "agent_message_chunk"), "echo x >> a");
    ASSERT_TEXT(dig_text(acp_await(acp, "$/cancel_request", 1), "params.requestId"),
                dig_text(dropped, "id"));

    /* An editor that still shows the earlier copy may answer that one. */
    json_object *earlier = acp_await(acp, PERMISSION, 3);
    int64_t last = acp_prompt(acp, id, "and on");
    acp_await(acp, PERMISSION, 4);
    acp_choose(acp, earlier, "allow");
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    ASSERT_TEXT(acp_outcome(acp, last), "end_turn");
    ASSERT_TEXT(test_read("a"), "x\ny\n");
}

HOST_TEST(acp_requests, a_prompt_to_a_paused_session_is_told_the_way_on)
{
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    TROUPE_OK("pause", id);
    int64_t turn = acp_prompt(acp, id, "work");
    ACP_AWAIT_TEXT(acp, FORMAT("troupe unpause %s", id));
    TROUPE_OK("unpause", id);
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
}

HOST_TEST(acp_requests, codecompanions_history_never_ends_with_a_prompt)
{
    MODEL_SCRIPT("[{'bash':'touch a'}]");
    ASSERT_EXIT(TROUPE("run", "--name", "it", "work"), 3);
    acp_t *acp = acp_open("{}");
    ACP_CALL(acp, "initialize", "{'protocolVersion':1,'clientInfo':{'name':'CodeCompanion.nvim'}}");
    acp_load(acp, dig_text(host_show("it"), "id"));
    ASSERT_HAS(acp_story(acp), "Send a prompt to see the request.* | #2");
}

#define ELICITS                                                                                    \
    ECHO("{'ask':'elicitation/create','wait':'answered','params':{'message':'Who?',"               \
         "'requestedSchema':{'properties':{'age':{'type':'integer','default':30}}}}}")

HOST_TEST(acp_requests, a_servers_question_has_its_default_and_may_be_declined)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ELICITS ", 'Told'," ELICITS "]");
    acp_t *acp = acp_open(FORMS);
    const char *id = acp_new(acp);
    int64_t turn = acp_prompt(acp, id, "work");
    json_object *form = acp_await(acp, "elicitation/create", 1);
    ASSERT_HAS(dig_text(form, "params.message"), "\"docs\" asks: Who?");
    ASSERT_TEXT(dig_text(form, "params.requestedSchema.properties.answer.default"), "30");
    acp_answer(acp, form, "{'action':'accept','content':{}}");
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");

    SH("rm answered");
    turn = acp_prompt(acp, id, "again");
    acp_answer(acp, acp_await(acp, "elicitation/create", 2), "{'action':'decline'}");
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    json_object *responses = mcp_heard("docs", "response");
    ASSERT_TEXT(dig_text(responses, "0.result.content.age"), "30");
    ASSERT_TEXT(dig_text(responses, "1.result.action"), "decline");
}

HOST_TEST(acp_requests, a_late_answer_to_a_servers_question_is_said_to_have_no_effect)
{
    mcp_config(mcp_stdio("docs", ""));
    MODEL_SCRIPT("[" ELICITS "]");
    acp_t *acp = acp_open(FORMS);
    const char *id = acp_new(acp);
    int64_t turn = acp_prompt(acp, id, "work");
    json_object *form = acp_await(acp, "elicitation/create", 1);
    TROUPE_OK("answer", id, "40");
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");

    acp_answer(acp, form, "{'action':'accept','content':{'answer':'41'}}");
    ACP_AWAIT_TEXT(acp, "That answer had no effect");
}
