/* `troupe acp` against a client that we did not write, and against the official schema. */
#include "tests/interop/node.h"
#include "tests/support/acp.h"

#define ACPX(...)                                                                                  \
    TROUPE(FOLDER "/node_modules/acpx/dist/cli.js", "--agent", "'" TROUPE_PROGRAM "' acp",         \
           __VA_ARGS__, .program = new_node())

HOST_TEST(acpx, runs_a_turn_and_grants_its_request)
{
    MODEL_SCRIPT("[{'text':'Working.','bash':'echo x >> ran'}, 'All done']");
    ASSERT_HAS(ASSERT_EXIT(ACPX("--approve-all", "exec", "work"), 0)->out, "All done");
    ASSERT_TEXT(test_read("ran"), "x\n");
}

HOST_TEST(acpx, denies_a_request)
{
    MODEL_SCRIPT("[{'bash':'echo x >> ran'}]");
    ASSERT_HAS(ACPX("--deny-all", "--format", "json", "exec", "work")->out, "\"cancelled\"");
    ASSERT_TEXT(pluck(host_events("--all"), "tool.finished", "status"), "denied");
    cr_assert_not(test_exists("ran"));
}

HOST_TEST(acpx, comes_back_in_a_new_process_for_an_empty_session)
{
    MODEL_SCRIPT("['First reply', 'Second reply']");
    ASSERT_EXIT(ACPX("sessions", "new"), 0);
    ASSERT_HAS(ASSERT_EXIT(ACPX("prompt", "one"), 0)->out, "First reply");
    ASSERT_HAS(ASSERT_EXIT(ACPX("prompt", "two"), 0)->out, "Second reply");
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 1);
}

static command_t *check(const char *methods, const char *heard)
{
    return TROUPE(FOLDER "/acp_check.cjs", .program = "node",
                  .input = test_json("{'methods':%j,'heard':%j}", methods, heard));
}

static void play_turns(acp_t *acp, const char *id)
{
    SH("echo one > a; echo " ACP_PNG " | base64 -d > dot.png");
    MODEL_SCRIPT(
        "[[{'status':429,'headers':{'retry-after':'0'}}, "
        "{'thinking':'Hm','text':'Working','calls':["
        "{'name':'plan','input':{'entries':[{'content':'Go','status':'in_progress'}]}},"
        "{'name':'read','input':{'path':'dot.png','offset':1}},{'name':'nothing','input':{}},"
        "{'name':'edit','input':{'path':'a','old':'one','new':'two'}},"
        "{'name':'write','input':{'path':'b','content':''}},"
        "{'name':'ask','input':{'question':'Which?','options':['this']}},"
        "{'name':'ask','input':{'question':'Why?'}},"
        "{'name':'bash','input':{'command':'echo early; sleep 60'}}]}], [{'status':400}]]");
    int64_t turn = acp_send(acp, "session/prompt",
                            "{'sessionId':%s,'prompt':[{'type':'text','text':'work'},"
                            "{'type':'image','mimeType':'image/png','data':'" ACP_PNG "'},"
                            "{'type':'resource','resource':{'uri':'file:///a','text':'one'}}]}",
                            id);
    acp_choose(acp, acp_await(acp, "session/request_permission", 1), "allow");
    acp_await(acp, "session/request_permission", 2);
    TROUPE_OK("answer", id, "allow");
    for (size_t i = 1; i <= 2; i++)
        acp_answer(acp, acp_await(acp, "elicitation/create", i),
                   "{'action':'accept','content':{'answer':'this'}}");
    acp_choose(acp, acp_await(acp, "session/request_permission", 3), "always");
    EVENTUALLY(strstr(dig_text(acp_updates(acp, NULL), "-1.content.0.content.text"), "early"));
    acp_cancel(acp, id);
    ASSERT_TEXT(acp_outcome(acp, turn), "cancelled");
    ASSERT_HAS(acp_outcome(acp, acp_prompt(acp, id, "fail")), "-32603");
}

HOST_TEST(acp_schema, every_kind_of_message_that_we_send_fits_its_definition)
{
    static const char *const kinds[] = {"InitializeResponse",
                                        "NewSessionResponse",
                                        "LoadSessionResponse",
                                        "ResumeSessionResponse",
                                        "ListSessionsResponse",
                                        "CloseSessionResponse",
                                        "PromptResponse",
                                        "SetSessionModeResponse",
                                        "SetSessionConfigOptionResponse",
                                        "Error",
                                        "RequestPermissionRequest",
                                        "CreateElicitationRequest",
                                        "CancelRequestNotification",
                                        "user_message_chunk",
                                        "agent_message_chunk",
                                        "agent_thought_chunk",
                                        "tool_call",
                                        "tool_call_update",
                                        "plan",
                                        "current_mode_update",
                                        "config_option_update",
                                        "session_info_update",
                                        "usage_update",
                                        "notice"};
    HOST_CONFIG("{'models':{'openai/mock':{'context':90000,'price':{'input':1,'output':2}}}}");
    acp_t *acp =
        acp_open("{'elicitation':{'form':{}},'session':{'notices':{}},'_meta':{'troupe':true}}");
    const char *id = acp_new(acp);
    play_turns(acp, id);
    acp_new(acp);
    acp_send(acp, "session/set_mode", "{'sessionId':%s,'modeId':'edit'}", id);
    acp_send(acp, "session/set_config_option",
             "{'sessionId':%s,'configId':'model','value':'openai/other'}", id);
    acp_send(acp, "session/close", "{'sessionId':%s}", id);
    acp_send(acp, "session/resume", "{'sessionId':%s,'cwd':%s}", id, test_path(""));
    acp_load(acp, id);
    ACP_CALL(acp, "session/list", "{}");

    command_t *checked = ASSERT_EXIT(
        check(json_text(test_arena(), acp->methods), json_text(test_arena(), acp->heard)), 0);
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        ASSERT_HAS(checked->out, FORMAT("%s\n", kinds[i]));
}

HOST_TEST(acp_schema, what_an_editor_opts_in_to_fits_too)
{
    static const char *const kinds[] = {"LogoutResponse",          "AuthStatusResponse",
                                        "SetSessionTitleResponse", "plan_update",
                                        "subagent_update",         "compaction_update"};
    MODEL_SCRIPT("{'ROOT':[{'calls':[{'name':'agent','input':{'prompt':'LEAF'}},"
                 "{'name':'plan','input':{'entries':[{'content':'Go','status':'pending'}]}}]}]}");
    acp_t *acp =
        acp_open("{'plan':{},'subagents':{},'auth':{'terminal':true},'session':{'compaction':{}}}");
    const char *id = acp_new(acp);
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "ROOT")), "end_turn");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "/compact")), "end_turn");
    ACP_CALL(acp, "session/set_title", "{'sessionId':%s,'title':'The port'}", id);
    ACP_CALL(acp, "auth/status", "{}");
    ACP_CALL(acp, "logout", "{}");

    command_t *checked = ASSERT_EXIT(
        check(json_text(test_arena(), acp->methods), json_text(test_arena(), acp->heard)), 0);
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        ASSERT_HAS(checked->out, FORMAT("%s\n", kinds[i]));
}

HOST_TEST(acp_schema, the_check_refuses_a_malformed_update)
{
    const char *heard = test_json("[{'method':'session/update','params':{'sessionId':'s','update':"
                                  "{'sessionUpdate':'agent_message_chunk','content':'bare'}}}]");
    ASSERT_HAS(ASSERT_EXIT(check("[]", heard), 1)->err, "SessionNotification");
}
