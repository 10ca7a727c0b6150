/* G28: clients that attach to a session with lists of MCP servers, tested with messages on the bus.
 */
#include "proto/os/file.h"
#include "tests/support/acp.h"
#include "tests/support/mcp.h"
#include "tools/client/client.h"

static server_t server_named(const char *name)
{
    server_t server = {.name = name, .command = MCP_PROGRAM};
    *LIST_PUSH(test_arena(), &server.args) = test_path("");
    *LIST_PUSH(test_arena(), &server.args) = name;
    *LIST_PUSH(test_arena(), &server.env) = "TOKEN=kept-out-of-the-log";
    return server;
}

/* A server for each letter. */
static secrets_t list_of(const char *letters)
{
    secrets_t list = {0};
    for (; *letters; letters++)
        *LIST_PUSH(test_arena(), &list.servers) =
            server_named(arena_copy(test_arena(), letters, 1));
    return list;
}

static client_t *connected(void)
{
    err_t err;
    client_t *client = client_open(host_home(), CLIENT_OBSERVES, &err);
    cr_assert_not_null(client, "%s", err.text);
    return client;
}

/* The refusal, or "". */
static const char *ask(client_t *client, msg_t msg, secrets_t list)
{
    err_t err;
    query_t question = {.msg = msg, .secrets = &list};
    bool failed = client_ask(client, test_arena(), &question, &(msg_t){0}, &err) != 0;
    return failed ? arena_strdup(test_arena(), err.text) : "";
}

static const char *attach(client_t *client, const char *id, const char *letters)
{
    return ask(client, (msg_t){MSG_ATTACH, .attach = {id}}, list_of(letters));
}

static void detach(client_t *client, const char *id)
{
    ASSERT_TEXT(ask(client, (msg_t){MSG_DETACH, .detach = {id}}, list_of("")), "");
}

/* An editor that holds the session with the server "a": it answers pings, and attaches again. */
static command_t *editor(const char *id)
{
    acp_t *acp = acp_open("{}");
    int64_t resume = acp_send(acp, "session/resume",
                              "{'sessionId':%s,'cwd':%s,'mcpServers':[{'name':'a','command':%s,"
                              "'args':[%s,'a'],'env':[]}]}",
                              id, test_path(""), MCP_PROGRAM, test_path(""));
    ASSERT_TEXT(acp_outcome(acp, resume), "ok");
    return acp->command;
}

static const char *offered(const char *id)
{
    TROUPE_OK("run", "-s", id, "again");
    return mcp_offered();
}

HOST_TEST(mcp_lists, G28_an_equal_list_attaches_in_any_order_and_writes_nothing)
{
    const char *id = mcp_turn();
    client_t *one = connected();
    client_t *other = connected();
    ASSERT_TEXT(attach(one, id, ""), "");
    cr_assert_eq(count_of(host_events(id), "servers.given"), 0);

    ASSERT_TEXT(attach(one, id, "ba"), "");
    ASSERT_TEXT(attach(other, id, "ab"), "");
    ASSERT_TEXT(pluck(host_events(id), "servers.given", "names"), "[\"a\",\"b\"]");
    ASSERT_LACKS(TROUPE_OK("log", id, "--json"), "kept-out");
    cr_assert_eq(mcp_count("a", "start"), 0, "no turn has needed it");

    ASSERT_HAS(attach(other, id, "cc"), "the same name");
    client_close(&one);
    client_close(&other);
}

HOST_TEST(mcp_lists, G28_another_list_is_refused_until_the_holder_dies_across_restarts_too)
{
    const char *id = mcp_turn();
    command_t *holder = editor(id);
    client_t *other = connected();
    ASSERT_HAS(attach(other, id, "b"), "another client has it open");
    host_kill("registry");
    ASSERT_HAS(attach(other, id, ""), "close it there");
    host_kill("broker");
    ASSERT_HAS(attach(other, id, "ab"), "another client");
    ASSERT_TEXT(offered(id), "mcp__a__echo");
    pid_t first = mcp_pid("a");

    kill(holder->pid, SIGKILL);
    command_wait(holder);
    ASSERT_TEXT(attach(other, id, "b"), "");
    EVENTUALLY(!pid_is_alive(first));
    ASSERT_TEXT(offered(id), "mcp__b__echo");
    client_close(&other);
}

HOST_TEST(mcp_lists, G28_a_holder_that_is_silent_holds_on_and_the_refusal_still_comes)
{
    const char *id = mcp_turn();
    client_t *silent = connected();
    client_t *other = connected();
    ASSERT_TEXT(attach(silent, id, ""), "");
    ASSERT_HAS(attach(other, id, "b"), "another client");
    detach(silent, id);
    ASSERT_TEXT(attach(other, id, "b"), "");
    client_close(&silent);
    client_close(&other);
}

HOST_TEST(mcp_lists, G28_another_list_is_refused_while_a_turn_is_open)
{
    MODEL_SCRIPT("[{'chunks':[{'wait':'go'},'Hello']}]");
    const char *id = PROMPT("work");
    client_t *client = connected();
    ASSERT_HAS(attach(client, id, "a"), "a turn is open");
    ASSERT_TEXT(attach(client, id, ""), "");
    test_write("go", "");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(attach(client, id, "a"), "");
    client_close(&client);
}

HOST_TEST(mcp_lists, a_list_stays_with_its_session_on_top_of_the_config)
{
    HOST_CONFIG("{'mode':'auto','mcpServers':{'docs':{%j},'a':{%j}}}", mcp_stdio("docs", ""),
                mcp_stdio("shadowed", ""));
    MODEL_SCRIPT("{'work':['Hi',{'calls':[{'name':'agent','input':{'prompt':'job'}}]}],"
                 "'job':[{'calls':[{'name':'mcp__a__echo','input':{}}]}]}");
    const char *id = mcp_turn();
    client_t *client = connected();
    ASSERT_TEXT(attach(client, id, "a"), "");
    detach(client, id);
    TROUPE_OK("down");
    ASSERT_TEXT(offered(id), "mcp__a__echo mcp__docs__echo");
    cr_assert_eq(mcp_count("a", "tools/call"), 1, "its subagent has the list too");
    cr_assert_eq(mcp_count("shadowed", "start"), 1);
    client_close(&client);
}

HOST_TEST(mcp_lists, the_file_of_a_list_is_put_back_if_lost_and_goes_with_its_last_session)
{
    const char *ids[] = {mcp_turn(), mcp_turn()};
    const char *vault = home_vault(test_arena(), host_home());
    client_t *client = connected();
    ASSERT_TEXT(attach(client, ids[0], "a"), "");
    ASSERT_TEXT(attach(client, ids[1], "a"), "");
    ASSERT_TEXT(attach(client, ids[0], ""), "");
    EVENTUALLY(file_list(test_arena(), vault).count == 1);
    ASSERT_TEXT(offered(ids[1]), "mcp__a__echo");

    SH("rm \"$0\"/*", vault);
    ASSERT_TEXT(attach(client, ids[1], "a"), "");
    ASSERT_TEXT(offered(ids[1]), "mcp__a__echo");
    TROUPE_OK("rm", ids[1]);
    EVENTUALLY(file_list(test_arena(), vault).count == 0);
    client_close(&client);
}

HOST_TEST(mcp_lists, its_servers_run_while_a_client_is_attached_and_stop_when_it_dies)
{
    const char *id = mcp_turn();
    command_t *holder = editor(id);
    offered(id);
    host_crash("mcp");
    offered(id);
    cr_assert_eq(mcp_count("a", "start"), 1);

    kill(holder->pid, SIGKILL);
    EVENTUALLY(mcp_count("a", "end") == 1);
    ASSERT_TEXT(offered(id), "mcp__a__echo");
    EVENTUALLY(mcp_count("a", "end") == 2);
}
