/* A hosted agent's turns, updates and requests become ordinary ones. */
#include "tests/e2e/hosted.h"
#include "tests/e2e/repo.h"
#include "tests/support/acp.h"

#define ASKS                                                                                       \
    STEPS("{'ask':'deploy'}", "{'answers':1}", UPDATE("deploy", "'status':'completed'"),           \
          "{'say':'done'}")

/* G2, G36 */
HOST_TEST(hosted, prompts_sent_while_the_agent_starts_run_in_order_in_one_process)
{
    hosted_config("'session/new':[{'wait':'go'}]", "");
    PROMPT("--agent", "mine", "--name", "it", "one");
    EVENTUALLY(hosted_count("session/new"));
    PROMPT("-s", "it", "two");
    scene_release();

    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "three"), "heard three\n");
    ASSERT_TEXT(pluck(hosted_heard(), "session/prompt", "params.prompt.0.text"), "one two three");
    ASSERT_TEXT(pluck(hosted_heard(), "session/prompt", "overlaps"), "false false false");
    cr_assert_eq(hosted_count("start"), 1);
    ASSERT_TEXT(hosted_logged("session.created", "agent"), "mine");
    ASSERT_TEXT(hosted_logged("session.created", "model"), "null");
    ASSERT_TEXT(dig_text(host_show("it"), "agent"), "mine");
    ASSERT_HAS(TROUPE_OK("ls"), "[mine] one");
}

HOST_TEST(hosted, the_agent_gets_what_its_env_names_and_no_model_key_and_the_log_gets_neither)
{
    hosted_config("", "");
    ASSERT_EXIT(
        HOSTED_RUN(STEPS("{'say':'it is token-0123456789'}"), .env = {"MY_TOKEN=token-0123456789"}),
        0);
    ASSERT_TEXT(pluck(hosted_heard(), "start", "token"), "token-0123456789");
    ASSERT_TEXT(pluck(hosted_heard(), "start", "key"), "null");
    ASSERT_LACKS(hosted_said(), "0123456789");
    ASSERT_LACKS(TROUPE_OK("export", "it"), "acp-agent");
}

HOST_TEST(hosted, a_call_past_the_limit_of_open_ones_gets_a_notice)
{
    hosted_config("", "");
    const char *steps[256 + 1] = {0};
    for (int i = 0; i < 256; i++)
        steps[i] = FORMAT(CALL("c%d", "'title':'x','status':'in_progress'"), i);

    ASSERT_EXIT(HOSTED_RUN(hosted_steps(steps)), 0);

    cr_assert_eq(test_count(hosted_logged("tool.finished", "status"), "unknown"), 255);
    cr_assert_eq(test_count(hosted_logged("notice", "text"), "255 calls open"), 1);
}

/* G4 */
HOST_TEST(hosted, each_call_gets_one_result_in_whatever_order_its_updates_come)
{
    hosted_config("", "");
    command_t *run = HOSTED_RUN(STEPS(
        "{'say':'first'}",
        CALL("a", "'title':'bash','kind':'execute','status':'pending','rawInput':{'cwd':'/'}"),
        CALL("b", "'title':'Read x','kind':'read','status':'in_progress'"),
        UPDATE("a",
               "'title':'touch ran','status':'in_progress','rawInput':{'command':'touch ran'}"),
        "{'say':'between'}",
        UPDATE("a", "'content':[{'type':'content','content':{'type':'text','text':'out'}}]"),
        UPDATE("b", "'status':'failed','rawOutput':'missing'"), UPDATE("a", "'status':'completed'"),
        UPDATE("a", "'title':'again','status':'completed'"),
        UPDATE("nameless", "'status':'completed'"),
        UPDATE("c", "'title':'Edit "
                    "y','kind':'edit','status':'completed','content':[{'type':'diff','path':'y','"
                    "oldText':'1\\n2\\n3\\n','newText':'1\\nb\\n3\\n'}]"),
        CALL("d", "'title':'left open','status':'in_progress'"),
        "{'update':{'sessionUpdate':'plan','entries':[{'content':'rest','status':'pending','"
        "priority':'low'}]}}",
        "{'update':{'sessionUpdate':'unheard_of'}}", "{'say':'last'}"));

    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, "first\nbetween\nlast\n");
    ASSERT_HAS(run->err, "execute touch ran");
    ASSERT_TEXT(hosted_logged("tool.called", "name"), "read execute edit other plan");
    ASSERT_TEXT(hosted_logged("tool.called", "input.command"), "null touch ran null null null");
    ASSERT_TEXT(hosted_logged("tool.started", "call"), "c1 c2 c3 c4 c5");
    ASSERT_TEXT(hosted_logged("tool.finished", "call"), "c1 c2 c3 c5 c4");
    ASSERT_TEXT(hosted_logged("tool.finished", "status"), "error ok ok ok unknown");
    ASSERT_HAS(hosted_logged("tool.finished", "output"), "missing out ");
    ASSERT_HAS(hosted_logged("tool.finished", "diff"), "@@ -2,1 +2,1 @@\n-2\n+b\n");
    cr_assert_not(test_exists("ran"));

    test_write("export", TROUPE_OK("export", "it"));
    TROUPE_OK("rm", "it");
    TROUPE_OK("import", "export");
    ASSERT_TEXT(hosted_logged("tool.finished", "call"), "c1 c2 c3 c5 c4");
    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "more"), "heard more\n");
}

#define COST(amount)                                                                               \
    "{'update':{'sessionUpdate':'usage_update','cost':{'amount':" amount ",'currency':'USD'}}}"

HOST_TEST(hosted, usage_is_logged_and_a_cost_that_adds_up_is_split_by_turn)
{
    hosted_config("", "");
    ASSERT_EXIT(
        HOSTED_RUN(STEPS(
            "{'say':'a'}", CALL("a", "'title':'t','status':'completed'"), COST("0.5"),
            "{'result':{'stopReason':'end_turn','usage':{'inputTokens':7,'outputTokens':3}}}")),
        0);
    TROUPE_OK("run", "-s", "it", STEPS(COST("0.75"), "{'say':'b'}"));
    ASSERT_TEXT(hosted_logged("turn.ended", "cost"), "0.5 0.25");
    ASSERT_TEXT(hosted_logged("turn.ended", "usage.input"), "7 0");
    ASSERT_TEXT(dig_text(host_show("it"), "cost"), "0.75");
}

HOST_TEST(hosted, a_flood_of_tokens_is_logged_whole_in_few_events)
{
    enum { COUNT = 30000 };
    hosted_config("", "");
    command_t *run = HOSTED_RUN(test_json("[{'say':'é.','times':%i}]", (int64_t)COUNT));
    cr_assert_eq(test_count(ASSERT_EXIT(run, 0)->out, "é."), COUNT);
    cr_assert_lt(count_of(host_events("it"), "text"), COUNT / 30);
}

HOST_TEST(hosted, what_it_says_outside_a_turn_is_dropped_and_what_it_asks_is_answered)
{
    hosted_config(
        "'session/new':[{'print':'Welcome!'},{'say':'early'},{'ask':'early'},{'answers':1}]", "");
    const char *request = test_json("{'jsonrpc':'2.0','id':0,'method':'fs/read_text_file'}");
    ASSERT_EXIT(HOSTED_RUN(test_json("[{'print':%s},{'answers':1},{'say':'done'}]", request)), 0);
    ASSERT_TEXT(hosted_said(), "done");
    ASSERT_TEXT(pluck(hosted_heard(), "response", "result.outcome.outcome"), "cancelled null");
    ASSERT_TEXT(pluck(hosted_heard(), "response", "code"), "0 -32601");
}

HOST_TEST(hosted, each_answer_picks_the_agents_option)
{
    hosted_config("", "");
    ASSERT_EXIT(HOSTED_RUN(ASKS), 3);
    TROUPE_OK("answer", "it", "allow");
    TROUPE_OK("wait", "it");
    ASSERT_EXIT(TROUPE("run", "-s", "it", ASKS), 3);
    TROUPE_OK("answer", "it", "always");
    TROUPE_OK("wait", "it");
    ASSERT_EXIT(TROUPE("run", "-s", "it", ASKS), 3);
    TROUPE_OK("answer", "it", "deny", "not now");
    TROUPE_OK("wait", "it");
    ASSERT_EXIT(TROUPE("run", "-s", "it", ASKS), 3);
    TROUPE_OK("answer", "it", "deny");
    ASSERT_EXIT(TROUPE("wait", "it"), 4);
    TROUPE_OK("run", "-s", "it", "--unattended", ASKS);
    TROUPE_OK("run", "-s", "it", "--mode", "auto", ASKS);

    ASSERT_TEXT(hosted_answers(), "yes ever no no no yes");
    ASSERT_TEXT(hosted_logged("tool.finished", "status"), "ok ok denied denied denied ok");
    ASSERT_TEXT(hosted_logged("request.closed", "answer"), "allow always deny deny");
}

HOST_TEST(hosted, requests_are_open_side_by_side_and_one_that_the_agent_drops_is_withdrawn)
{
    hosted_config("", "");
    PROMPT("--agent", "mine", "--name", "it",
           STEPS(CALL("a", "'title':'a','status':'in_progress'"), "{'ask':'a'}", "{'ask':'b'}",
                 "{'ask':'c'}", UPDATE("c", "'status':'failed'"), "{'answers':2}",
                 UPDATE("b", "'status':'completed'"), "{'answers':3}",
                 UPDATE("a", "'status':'completed'")));
    host_await("it", "tool.finished", 1);
    json_object *requests = json_get(host_show("it"), "requests");
    ASSERT_TEXT(pluck(requests, NULL, "summary"), "a b");

    TROUPE_OK("answer", "it", "allow", "--request", dig_text(requests, "1.request"));
    TROUPE_OK("answer", "it", "always");
    TROUPE_OK("wait", "it");
    ASSERT_TEXT(pluck(hosted_heard(), "response", "id"), "c b a");
    ASSERT_TEXT(hosted_answers(), "null yes ever");
    cr_assert_eq(count_of(host_events("it"), "tool.started"), 3);
}

/* G29 */
HOST_TEST(hosted, a_paused_session_lets_no_call_and_no_turn_start)
{
    hosted_config("", "");
    ASSERT_EXIT(HOSTED_RUN(ASKS), 3);
    TROUPE_OK("pause", "it");
    TROUPE_OK("answer", "it", "allow");
    TROUPE_OK("run", "--agent", "mine", "another");
    ASSERT_TEXT(hosted_answers(), "");
    TROUPE_OK("unpause", "it");
    TROUPE_OK("wait", "it");

    TROUPE_OK("pause", "it");
    PROMPT("-s", "it", "held");
    TROUPE_OK("run", "--agent", "mine", "another");
    ASSERT_TEXT(hosted_logged("turn.started", "turn"), "1");
    TROUPE_OK("pause", "it", "--for", "0.1");
    host_await("it", "turn.ended", 2);
    ASSERT_TEXT(hosted_said(), "doneheard held");
}

HOST_TEST(hosted, a_shell_prompt_runs_between_the_agents_turns)
{
    hosted_config("", "");
    ASSERT_EXIT(HOSTED_RUN("one"), 0);
    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "--shell", "echo hi"), "hi\n");
    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "two"), "heard two\n");
    ASSERT_TEXT(pluck(hosted_heard(), NULL, "type"),
                "start initialize session/new session/prompt session/prompt");
}

HOST_TEST(hosted, attachments_and_mcp_servers_reach_the_agent)
{
    hosted_config("", "'mcpServers':{'docs':{'command':'cat','env':{'A':'b=c'}},'web':{'url':'"
                      "http://127.0.0.1:1/'}},");
    test_write("notes", "the notes");
    test_write("image", "GIF89a");
    ASSERT_EXIT(HOSTED_RUN("-f", "notes", "look"), 0);
    ASSERT_HAS(pluck(hosted_heard(), "session/prompt", "params.prompt.1.text"), "the notes");
    ASSERT_TEXT(
        pluck(hosted_heard(), "session/new", "params.mcpServers"),
        test_json("[{'name':'docs','command':%s,'args':[],'env':[{'name':'A','value':'b=c'}]}]",
                  SH("printf %s \"$(command -v cat)\"")));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "it", "-f", "image", "look"), 1)->err,
               "takes no images");
}

HOST_TEST(hosted, an_image_is_refused_with_no_process_after_a_restart_until_the_agent_changes)
{
    hosted_config("", "");
    test_write("image", "GIF89a");
    ASSERT_EXIT(HOSTED_RUN("hello"), 0);
    host_crash("agents");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--agent", "mine", "-f", "image", "look"), 1)->err,
               "takes no images");
    cr_assert_eq(hosted_count("start"), 1);

    hosted_config("'offers':{'promptCapabilities':{'image':true}}", "");
    ASSERT_EXIT(TROUPE("run", "--agent", "mine", "-f", "image", "look"), 0);
}

static bool editor_is_offered_images(const char *agent)
{
    acp_t *acp = acp_open_with(LAUNCH("acp", "--agent", agent, .open_input = true), "{}");
    json_object *offered = dig(acp_response(acp, 0), "result.agentCapabilities.promptCapabilities");
    return json_flag(offered, "image");
}

HOST_TEST(hosted, an_editor_is_told_the_stored_offer_with_no_process_after_a_restart)
{
    hosted_config("", "");
    cr_assert(editor_is_offered_images("mine"));
    ASSERT_EXIT(HOSTED_RUN("hello"), 0);
    host_crash("agents");

    cr_assert_not(editor_is_offered_images("mine"));
    cr_assert(editor_is_offered_images("unknown"));
    cr_assert_eq(hosted_count("start"), 1);
}

HOST_TEST(hosted, the_user_is_told_when_the_editors_mcp_list_is_lost)
{
    hosted_config(RESUMES, "");
    ASSERT_EXIT(HOSTED_RUN("hello"), 0);
    acp_t *acp = acp_open("{}");
    int64_t resume = acp_send(
        acp, "session/resume",
        "{'sessionId':%s,'cwd':%s,'mcpServers':[{'name':'a','command':'a','args':[],'env':[]}]}",
        dig_text(host_show("it"), "id"), test_path(""));
    ASSERT_TEXT(acp_outcome(acp, resume), "ok");
    SH("rm -f ./*", .cwd = host_path("vault"));

    kill(hosted_pid(), SIGKILL);
    host_await("it", "hosting.ended", 1);
    ASSERT_EXIT(TROUPE("run", "-s", "it", "again"), 0);
    ASSERT_HAS(hosted_logged("notice", "text"), "their list is lost");
    cr_assert_eq(hosted_count("start"), 2);
}

/* G32 */
HOST_TEST(hosted, what_the_agent_writes_in_a_worktree_is_in_the_diff_and_can_be_rewound)
{
    hosted_config("", "");
    SH("git init -q && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m start");
    ASSERT_EXIT(HOSTED_RUN("--worktree", STEPS("{'write':'made'}")), 0);
    const char *folder = dig_text(host_show("it"), "cwd");
    ASSERT_TEXT(pluck(hosted_heard(), "session/new", "params.cwd"), folder);
    ASSERT_HAS(TROUPE_OK("diff", "it"), "b/made");

    TROUPE_OK("rewind", "it", "--files");
    ASSERT_TEXT(SH("ls", .cwd = folder), "");
}

HOST_TEST(hosted, max_time_cancels_a_silent_turn_and_holds_later_ones_until_it_is_raised)
{
    hosted_config("", "");
    ASSERT_EXIT(HOSTED_RUN("one"), 0);
    int64_t worked_ms = json_int(host_show("it"), "active_ms", 0);
    cr_assert_gt(worked_ms, 0);
    PROMPT("-s", "it", SLOW_STEPS);
    EVENTUALLY(strstr(hosted_said(), "before;"));
    /* The limit comes with a prompt that waits behind the turn. */
    const char *limit = FORMAT("%.3f", (double)(worked_ms + 500) / 1000);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "it", "--max-time", limit, "unsent"), 5)->err,
               "a higher --max-time");
    ASSERT_TEXT(scene_endings("it"), "1 completed, 2 stopped budget, 3 stopped budget");
    cr_assert_eq(hosted_count("session/cancel"), 1);
    cr_assert_eq(hosted_count("session/prompt"), 2);

    scene_release();
    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "--max-time", "1h", "four"), "heard four\n");
}

HOST_TEST(hosted, what_cannot_be_enforced_is_refused_with_the_reason)
{
    hosted_config("", "");
    ASSERT_REFUSED(HOSTED_RUN("--mode", "plan", "x"), "--mode ask");
    ASSERT_REFUSED(HOSTED_RUN("--deny", "bash", "x"), "rules cannot be enforced");
    ASSERT_REFUSED(HOSTED_RUN("--max-cost", "1", "x"), "--max-cost");
    ASSERT_REFUSED(TROUPE("run", "--agent", "nobody", "x"), "mine, claude, codex");
    ASSERT_TEXT(TROUPE_OK("ls", "--json"), "[]\n");

    ASSERT_EXIT(HOSTED_RUN("one"), 0);
    ASSERT_REFUSED(TROUPE("run", "-s", "it", "--steer", "x"), "--steer");
    ASSERT_REFUSED(TROUPE("run", "-s", "it", "-m", "openai/mock", "x"), "--model");
    ASSERT_REFUSED(TROUPE("run", "-s", "it", "--agent", "codex", "x"), "new session");
    ASSERT_REFUSED(TROUPE("run", "-s", PROMPT("plain"), "--agent", "mine", "x"), "new session");
    ASSERT_REFUSED(TROUPE("compact", "it"), "cannot compact");
    ASSERT_REFUSED(TROUPE("fork", "it"), "cannot fork");
    ASSERT_REFUSED(TROUPE("rewind", "it"), "use --files");
    hosted_config("", "'permissions':{'deny':['bash']},");
    ASSERT_REFUSED(TROUPE("run", "-s", "it", "x"), "ignore_rules");
    hosted_config("", "'permissions':{'deny':['bash']},'hosting':{'ignore_rules':true},");
    TROUPE_OK("run", "-s", "it", "two");
    hosted_config("",
                  "'hooks':{'PreToolUse':[{'hooks':[{'type':'command','command':'exit 2'}]}]},");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "it", "three"), 0)->err, "hooks do not guard");
    ASSERT_TEXT(hosted_logged("prompt", "text"), "one two three");
}

/* G21 */
HOST_TEST(hosted, an_editor_sees_the_agents_calls_and_only_the_modes_that_hold)
{
    hosted_config("", "'mode':'edit',");
    acp_t *acp = acp_open_with(LAUNCH("acp", "--agent", "mine", .open_input = true), "{}");
    json_object *made = ACP_CALL(acp, "session/new", "{'cwd':%s,'mcpServers':[]}", test_path(""));
    ASSERT_TEXT(pluck(dig(made, "result.modes.availableModes"), NULL, "id"), "ask auto");
    ASSERT_TEXT(pluck(dig(made, "result.configOptions"), NULL, "id"), "mode");

    int64_t turn = acp_prompt(acp, dig_text(made, "result.sessionId"), ASKS);
    acp_choose(acp, acp_await(acp, "session/request_permission", 1), "allow");
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    ASSERT_HAS(acp_story(acp), "tool:deploy | completed | agent:done");
}
