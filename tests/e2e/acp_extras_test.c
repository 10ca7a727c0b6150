/* The parts of ACP that an editor opts in to. */
#include "tests/support/acp.h"
#include "tests/support/sandbox.h"

#define WRITE "{'calls':[{'name':'write','input':{'path':%s,'content':'x'}}]}"
#define SYSTEM(mode, text)                                                                         \
    "'systemPrompt':{'mode':'" mode "','content':[{'type':'text','text':'" text "'}]}"

static const char *new_with_folder(acp_t *acp, const char *folder, const char *mode)
{
    json_object *made = ACP_CALL(acp, "session/new", "{'cwd':%s,'additionalDirectories':[%s]}",
                                 test_path(""), folder);
    const char *id = dig_text(made, "result.sessionId");
    ASSERT_TEXT(acp_outcome(acp, acp_send(acp, "session/set_mode", "{'sessionId':%s,'modeId':%s}",
                                          id, mode)),
                "ok");
    return id;
}

static const char *outcome_of_new(acp_t *acp, const char *members)
{
    return acp_outcome(acp, acp_send(acp, "session/new", "{'cwd':%s,%j}", test_path(""), members));
}

HOST_TEST(acp_extras, a_further_folder_holds_for_a_subagent_and_a_fork_until_a_load_leaves_it_out)
{
    const char *first = test_outside("lib/first"), *second = test_outside("lib/second");
    test_write(test_outside("lib/old"), "");
    MODEL_SCRIPT("{'ROOT':[{'calls':[{'name':'agent','input':{'prompt':'LEAF'}}]},'Done'," WRITE
                 "],'LEAF':[" WRITE "]}",
                 second, first);
    acp_t *acp = acp_open("{}");
    const char *id = new_with_folder(acp, test_outside("lib"), "edit");
    host_crash("registry");

    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "ROOT")), "end_turn");
    ASSERT_TEXT(test_read(first), "x");
    ASSERT_HAS(model_heard(0, "system"), test_outside("lib"));
    TROUPE_OK("fork", id);
    json_object *listed = dig(ACP_CALL(acp, "session/list", "{}"), "result.sessions");
    cr_assert_eq(json_count(where(listed, "additionalDirectories.0", test_outside("lib"))), 3);

    acp_load(acp, id);
    acp_prompt(acp, id, "again");
    acp_await(acp, "session/request_permission", 1);
    cr_assert_not(test_exists(second));
    ASSERT_HAS(dig_text(model_body(-1), "messages"), "no longer have other folders");
}

HOST_TEST(acp_extras, the_sandbox_writes_a_further_folder_but_not_its_hooks_or_denied_files)
{
    sandbox_turn_on();
    const char *lib = sandbox_neighbour("lib");
    test_write(sandbox_neighbour("lib/private/key"), "HIDDEN-WORDS");
    SH("git init -q && git config core.hooksPath tools && mkdir tools", .cwd = lib);
    HOST_CONFIG("{'permissions':{'deny':['read(./private/**)']}}");
    MODEL_SCRIPT("[{'bash':%s}," WRITE "]",
                 FORMAT("cd %s; cat private/key; touch made ../beside tools/pre-commit "
                        ".git/hooks/pre-push",
                        lib),
                 sandbox_neighbour("lib/tools/pre-commit"));
    acp_t *acp = acp_open("{}");

    acp_prompt(acp, new_with_folder(acp, lib, "auto"), "work");

    acp_await(acp, "session/request_permission", 1);
    cr_assert(test_exists(sandbox_neighbour("lib/made")));
    cr_assert_not(test_exists(sandbox_neighbour("beside")));
    cr_assert_not(test_exists(sandbox_neighbour("lib/tools/pre-commit")));
    cr_assert_not(test_exists(sandbox_neighbour("lib/.git/hooks/pre-push")));
    ASSERT_LACKS(model_heard(-1, "tool"), "HIDDEN-WORDS");
}

HOST_TEST(acp_extras, undo_and_diff_name_the_further_folders_that_they_leave_out)
{
    SH("git init -q");
    test_write(test_outside("lib/old"), "");
    MODEL_SCRIPT("[" WRITE "," WRITE "]", test_outside("lib/made"), "made");
    acp_t *acp = acp_open("{}");
    const char *id = new_with_folder(acp, test_outside("lib"), "edit");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "work")), "end_turn");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("diff", id), 0)->err, test_outside("lib"));

    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "/undo")), "end_turn");

    ASSERT_HAS(acp_said(acp, "agent_message_chunk"), test_outside("lib"));
}

HOST_TEST(acp_extras, a_wrong_folder_or_system_prompt_makes_no_session)
{
    SH("ln -s .. up");
    acp_t *acp = acp_open("{}");
    ASSERT_HAS(outcome_of_new(acp, test_json("'additionalDirectories':['lib']")), "absolute");
    ASSERT_HAS(outcome_of_new(acp, test_json("'additionalDirectories':[%s]", test_path("none"))),
               "-32602");
    ASSERT_HAS(outcome_of_new(acp, test_json("'additionalDirectories':[%s]", test_path("up"))),
               "is a link");
    ASSERT_HAS(outcome_of_new(acp, test_json("'additionalDirectories':['/']")), "far more");
    ASSERT_HAS(outcome_of_new(acp, test_json(SYSTEM("prepend", "x"))), "append or override");
    ASSERT_HAS(outcome_of_new(acp, test_json(SYSTEM("append", " "))), "-32602");
    ASSERT_HAS(outcome_of_new(
                   acp, test_json("'systemPrompt':{'mode':'append','content':[{'type':'image'}]}")),
               "only text");
    cr_assert_eq(count_of(host_events("--all"), "session.created"), 0);
}

HOST_TEST(acp_extras, a_system_prompt_is_added_or_replaces_and_stays_with_the_session_and_its_fork)
{
    acp_t *acp = acp_open("{}");
    const char *id = dig_text(
        ACP_CALL(acp, "session/new", "{'cwd':%s," SYSTEM("append", "BE-TERSE") "}", test_path("")),
        "result.sessionId");
    acp_load(acp, id);
    TROUPE_OK("run", "-s", id, "one");
    ASSERT_HAS(model_heard(-1, "system"), "BE-TERSE");
    ASSERT_HAS(model_heard(-1, "system"), "You are a coding agent");

    ACP_CALL(acp, "session/resume", "{'sessionId':%s,'cwd':%s," SYSTEM("override", "BE-A-POET") "}",
             id, test_path(""));
    TROUPE_OK("fork", id, "--name", "copy");
    TROUPE_OK("run", "-s", "copy", "two");
    ASSERT_HAS(model_heard(-1, "system"), "BE-A-POET");
    ASSERT_LACKS(model_heard(-1, "system"), "BE-TERSE");
    ASSERT_LACKS(model_heard(-1, "system"), "You are a coding agent");
}

HOST_TEST(acp_extras, a_chosen_title_is_stored_on_one_line_and_every_editor_hears_it)
{
    TROUPE_OK("run", "--name", "job", "first words");
    const char *id = dig_text(host_show("job"), "id");
    acp_t *watcher = acp_open("{}"), *acp = acp_open("{}");
    acp_load(watcher, id);

    ASSERT_TEXT(dig_text(ACP_CALL(acp, "session/set_title", "{'sessionId':%s,'title':%s}", id,
                                  " The\nport "),
                         "result.title"),
                "The port");

    EVENTUALLY(
        strstr(pluck(acp_updates(watcher, "session_info_update"), NULL, "title"), "The port"));
    ASSERT_TEXT(dig_text(ACP_CALL(acp, "session/list", "{}"), "result.sessions.0.title"),
                "The port");
    ASSERT_HAS(
        acp_outcome(acp, acp_send(acp, "session/set_title", "{'sessionId':%s,'title':' '}", id)),
        "-32602");
    ASSERT_HAS(
        acp_outcome(acp, acp_send(acp, "session/set_title", "{'sessionId':'job','title':'x'}")),
        "-32002");
}

HOST_TEST(acp_extras, plans_and_compactions_have_updates_of_their_own)
{
    MODEL_SCRIPT("[{'calls':[{'name':'plan','input':{'entries':[{'content':'Look','status':'"
                 "pending'}]}}]}]");
    acp_t *acp = acp_open("{'plan':{},'session':{'compaction':{}}}");
    const char *id = acp_new(acp);
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "work")), "end_turn");
    ASSERT_TEXT(pluck(acp_updates(acp, "plan_update"), NULL, "plan.entries.0.content"), "Look");
    cr_assert_eq(json_count(acp_updates(acp, "plan")), 0);

    TROUPE_OK("compact", id);

    EVENTUALLY(json_count(acp_updates(acp, "compaction_update")) == 2);
    json_object *updates = acp_updates(acp, "compaction_update");
    ASSERT_TEXT(pluck(updates, NULL, "status"), "in_progress completed");
    ASSERT_TEXT(dig_text(updates, "0.compactionId"), dig_text(updates, "1.compactionId"));
    ASSERT_TEXT(dig_text(updates, "1.summary.0.text"),
                dig_text(host_await(id, "context.compacted", 1), "summary"));
}

static const char *subagent_states(acp_t *acp)
{
    return pluck(acp_updates(acp, "subagent_update"), NULL, "state.state");
}

HOST_TEST(acp_extras, a_subagent_streams_as_a_session_that_can_be_cancelled_and_is_replayed)
{
    MODEL_SCRIPT("{'ROOT':[{'calls':[{'name':'agent','input':{'prompt':'LEAF'}}]}],'LEAF':[{'text':"
                 "'Looking','bash':'touch made'}]}");
    acp_t *acp = acp_open("{'subagents':{}}");
    const char *id = acp_new(acp);
    int64_t turn = acp_prompt(acp, id, "ROOT");
    EVENTUALLY(strstr(subagent_states(acp), "requires_action"));
    const char *child = dig_text(acp_updates(acp, "subagent_update"), "0.sessionId");
    ASSERT_HAS(pluck(where(acp_received(acp, "session/update"), "params.sessionId", child), NULL,
                     "params.update.content.text"),
               "Looking");
    ASSERT_TEXT(dig_text(acp_await(acp, "session/request_permission", 1), "params.sessionId"), id);

    acp_cancel(acp, child);

    ASSERT_TEXT(acp_outcome(acp, turn), "cancelled");
    EVENTUALLY(strstr(subagent_states(acp), "idle"));
    ASSERT_TEXT(dig_text(acp_updates(acp, "subagent_update"), "-1.state.stopReason"), "cancelled");
    cr_assert_eq(json_count(acp_received(acp, "session/request_permission")), 1);

    acp_t *later = acp_open("{'subagents':{}}");
    acp_load(later, id);
    EVENTUALLY(strstr(subagent_states(later), "idle"));
    ASSERT_HAS(acp_said(later, "agent_message_chunk"), "Looking");
}

static const char *auth_state(acp_t *acp)
{
    return dig_text(ACP_CALL(acp, "auth/status", "{}"), "result.state");
}

HOST_TEST(acp_extras, a_key_from_the_sign_in_serves_its_own_address_is_masked_and_goes_at_logout)
{
    command_setenv("OPENAI_API_KEY", NULL);
    HOST_CONFIG("{'mode':'auto','providers':{'openai':{'key_env':'OPENAI_API_KEY'}}}");
    MODEL_SCRIPT("[{'bash':%s}]", "cat \"$TROUPE_HOME\"/keys/*");
    acp_t *acp = acp_open("{'auth':{'terminal':true}}");
    const char *argument = dig_text(acp_response(acp, 0), "result.authMethods.0.args.0");
    const char *id = acp_new(acp);
    ASSERT_TEXT(auth_state(acp), "unauthenticated");
    ASSERT_HAS(acp_outcome(acp, acp_prompt(acp, id, "work")), "-32000");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("acp", argument, .input = "\n"), 1)->err, "copy it again");

    TROUPE_OK("acp", argument, .input = "sk-for-another-address-0123456789\n",
              .env = {"OPENAI_BASE_URL=http://127.0.0.1:2/v1"});
    TROUPE_OK("acp", argument, .input = MODEL_KEY "\n");

    ASSERT_TEXT(auth_state(acp), "authenticated");
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "work")), "end_turn");
    ASSERT_HAS(model_heard(-1, "tool"), "[redacted]");
    ASSERT_LACKS(model_heard(-1, "tool"), "another-address");
    ASSERT_TEXT(SH("stat -c %a \"$TROUPE_HOME\"/keys/*"), "600\n600\n");
    ASSERT_HAS(
        ASSERT_EXIT(TROUPE("run", "hi", .env = {"OPENAI_BASE_URL=http://127.0.0.1:1/v1"}), 1)->err,
        "has no key");
    ASSERT_TEXT(acp_outcome(acp, acp_send(acp, "logout", "{}")), "ok");
    ASSERT_TEXT(auth_state(acp), "unauthenticated");
}
