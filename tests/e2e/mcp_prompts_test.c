/* Asking MCP servers outside a turn: `mcp ls`, and their prompts as slash commands. */
#include "tests/e2e/tmux.h"
#include "tests/support/acp.h"
#include "tests/support/mcp.h"

#define PROMPTS                                                                                    \
    "{'first':{'nextCursor':'b','prompts':[{'name':'fix','description':'Mends it','arguments':"    \
    "[{'name':'issue','required':true},{'name':'how'}]}]},"                                        \
    "'b':{'nextCursor':'b','prompts':[{'name':'slow','arguments':[{'name':'wait'}]},"              \
    "{'name':'again','arguments':[{'name':'state'}]}]}}"

static void serve_prompts(const char *members)
{
    test_write("docs.prompts", test_json(PROMPTS));
    mcp_config(members);
}

static const char *refusal_of(const char *prompt)
{
    return ASSERT_EXIT(TROUPE("run", "-s", "s", prompt), 1)->err;
}

HOST_TEST(mcp_prompts, ls_says_how_each_server_stands_and_starts_none_that_is_not_trusted)
{
    test_write("docs.prompts", test_json(PROMPTS));
    test_write(".mcp.json", test_json("{'mcpServers':{'theirs':{%j}}}", mcp_stdio("theirs", "")));
    HOST_CONFIG("{'mcpServers':{'docs':{%j},'gone':{'command':'no-such-program'},"
                "'off':{'command':'x','disabled':true}}}",
                mcp_stdio("docs", ""));

    json_object *rows = TROUPE_JSON("mcp", "ls", "--json");
    ASSERT_TEXT(pluck(rows, NULL, "name"), "docs gone off theirs");
    ASSERT_TEXT(pluck(rows, NULL, "state"), "ready failed disabled disabled");
    ASSERT_HAS(dig_text(rows, "1.trouble"), "no-such-program");
    ASSERT_HAS(dig_text(rows, "3.trouble"), "troupe trust");
    ASSERT_HAS(TROUPE_OK("mcp", "ls"),
               "docs: ready\n  tools    echo\n  prompts  /mcp__docs__fix issue [how], ");
    ASSERT_EXIT(TROUPE("run", "/mcp__theirs__fix 1"), 1);
    cr_assert_not(test_exists("theirs.jsonl"));
    EVENTUALLY(!host_process_count(MCP_PROGRAM));
}

HOST_TEST(mcp_prompts, a_prompt_is_a_command_that_uses_the_running_server_of_its_session)
{
    serve_prompts(mcp_stdio("docs", ""));
    TROUPE_OK("run", "--name", "s", "work");
    ASSERT_TEXT(pluck(dig(host_await("s", "tools.listed", 1), "prompts"), NULL, "command"),
                "mcp__docs__fix mcp__docs__slow mcp__docs__again");
    cr_assert_eq(mcp_count("docs", "prompts/list"), 2);

    host_crash("mcp");
    TROUPE_OK("run", "-s", "s", "/mcp__docs__fix '4 2' don't  hurry");
    ASSERT_HAS(model_heard(-1, "user"), "|fix with {\"issue\":\"4 2\",\"how\":\"don't  hurry\"}");
    ASSERT_TEXT(dig_text(host_await("s", "prompt", 2), "typed"),
                "/mcp__docs__fix '4 2' don't  hurry");

    ASSERT_HAS(refusal_of("/mcp__docs__fix"), "issue is missing; it takes issue [how]");
    ASSERT_HAS(refusal_of("/mcp__docs__fox 1"), "did you mean mcp__docs__fix");
    ASSERT_HAS(refusal_of("/mcp__other__fix 1"), "no MCP server here has that name");
    cr_assert_eq(mcp_count("docs", "start"), 1);
}

HOST_TEST(mcp_prompts, a_servers_text_reads_no_file_and_runs_no_command)
{
    serve_prompts(mcp_http("docs", "modern"));
    test_write("mine", "HIDDEN");
    test_write("docs.prompt", test_json("{'messages':[{'role':'user','content':{'type':'text',"
                                        "'text':'See @mine !`touch ran`'}}]}"));
    TROUPE_OK("chat", .input = "/mcp__docs__again s1\n");
    ASSERT_TEXT(model_heard(-1, "user"), "See @mine !`touch ran`");
    cr_assert_not(test_exists("ran"));
    ASSERT_TEXT(pluck(mcp_heard("docs", "prompts/get"), NULL, "headers.mcp-name"), "again again");
}

HOST_TEST(mcp_prompts, a_kill_of_the_actor_costs_no_prompt_and_leaves_no_server)
{
    serve_prompts(mcp_stdio("docs", ""));
    command_t *run = TROUPE_START("run", "/mcp__docs__slow go");
    EVENTUALLY(mcp_count("docs", "prompts/get"));
    pid_t first = mcp_pid("docs");
    host_crash("mcp");
    EVENTUALLY(!pid_is_alive(first));
    test_write("go", "");
    ASSERT_EXIT(run, 0);
    ASSERT_TEXT(model_heard(-1, "user"), "slow with {\"wait\":\"go\"}");
    EVENTUALLY(host_process_count(MCP_PROGRAM) <= 2); /* the turn's own, and its keeper */
}

HOST_TEST(mcp_prompts, a_server_that_cannot_list_its_prompts_still_gives_its_tools)
{
    test_write("docs.prompts", "{}");
    mcp_config(mcp_stdio("docs", ""));
    mcp_turn();
    ASSERT_TEXT(mcp_offered(), "mcp__docs__echo");
}

HOST_TEST(mcp_prompts, a_server_restarts_only_for_a_variable_that_its_entry_names)
{
    mcp_config(mcp_stdio("docs", "--token=$NAMED"));
    TROUPE_OK("run", "--name", "s", "work", .env = {"NAMED=1", "NAME=1"});
    TROUPE_OK("run", "-s", "s", "again", .env = {"NAMED=1", "NAME=2", "TMUX_PANE=3"});
    cr_assert_eq(mcp_count("docs", "start"), 1);
    TROUPE_OK("run", "-s", "s", "again", .env = {"NAMED=2"});
    cr_assert_eq(mcp_count("docs", "start"), 2);
}

HOST_TEST(mcp_prompts, a_new_session_offers_those_of_the_folders_latest_and_starts_no_server)
{
    serve_prompts(mcp_stdio("docs", ""));
    mcp_turn();
    acp_t *acp = acp_open("{}");
    acp_new(acp);
    EVENTUALLY(strstr(json_text(test_arena(), acp_updates(acp, "available_commands_update")),
                      "mcp__docs__fix"));
    tmux_open(80, 30);
    tmux_chat("troupe");
    KEYS("/mcp__docs__f");
    AWAIT_SCREEN("Mends it");
    cr_assert_eq(mcp_count("docs", "start"), 1);
}
