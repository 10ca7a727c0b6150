/* The client scenarios of MCP's official conformance suite. The suite starts the servers of all its
 * scenarios, and keeps them up until its "client" for each has exited. That client only notes the
 * server's address and waits, so that one real host can go through them as a user would. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/interop/node.h"
#include "tests/support/acp.h"
#include "tests/support/mcp.h"

#include <fcntl.h>
#include <sys/file.h>

#define SUITE FOLDER "/node_modules/@modelcontextprotocol/conformance/dist/index.js"
#define BROWSER SOURCE_FOLDER "/tests/support/browser.sh"
#define CLIENT                                                                                     \
    "note() { printf '{\"name\":\"%s\",\"url\":\"%s\",\"context\":%s}\\n' "                        \
    "\"$MCP_CONFORMANCE_SCENARIO\" \"$1\" \"${MCP_CONFORMANCE_CONTEXT:-null}\" >>servers; "        \
    "exec flock --shared gate true; }; note"

enum { SCENARIO_COUNT = 26, LOGIN_COUNT_MAX = 2, EXIT_WAITING = 3 };

typedef struct {
    const char *name;
    const char *tool;   /* that the model calls */
    const char *result; /* part of what the user is told at last; NULL if the call must fail */
    int logins;         /* that it takes */
    const char *check;  /* one that must have succeeded, and so proves that the scenario ran */
} scenario_t;

#define AUTH(name, check)                                                                          \
    {                                                                                              \
        "auth/" name, "test-tool", "ok: test", 1, check                                            \
    }

/* All but auth/basic-cimd, auth/client-credentials-jwt and auth/cross-app-access-complete-flow. */
static const scenario_t scenarios[] = {
    {"initialize", "none", NULL, 0, "mcp-client-initialization"},
    {"tools_call", "add_numbers", "The sum of 2 and 3 is 5", 0, "tool-add-numbers"},
    {"elicitation-sep1034-client-defaults", "test_client_elicitation_defaults",
     "\"age\":30,\"score\":95.5", 0, "client-elicitation-sep1034-boolean-default"},
    {"sse-retry", "test_reconnection", "ok: Reconnection test", 0, "client-sse-last-event-id"},
    AUTH("metadata-default", "valid-bearer-token"),
    AUTH("metadata-var1", "valid-bearer-token"),
    AUTH("metadata-var2", "valid-bearer-token"),
    AUTH("metadata-var3", "valid-bearer-token"),
    AUTH("scope-from-www-authenticate", "scope-from-www-authenticate"),
    AUTH("scope-from-scopes-supported", "scope-from-scopes-supported"),
    AUTH("scope-omitted-when-undefined", "scope-omitted-when-undefined"),
    {"auth/scope-step-up", "test-tool", "ok: test", 2, "scope-step-up-escalation"},
    {"auth/scope-retry-limit", "test-tool", NULL, LOGIN_COUNT_MAX, "scope-retry-limit"},
    AUTH("token-endpoint-auth-basic", "token-endpoint-auth-method"),
    AUTH("token-endpoint-auth-post", "token-endpoint-auth-method"),
    AUTH("token-endpoint-auth-none", "token-endpoint-auth-method"),
    AUTH("pre-registration", "pre-registration-auth"),
    AUTH("2025-03-26-oauth-metadata-backcompat", "valid-bearer-token"),
    AUTH("2025-03-26-oauth-endpoint-fallback", "valid-bearer-token"),
    {"auth/resource-mismatch", "test-tool", "another resource", 1, "prm-pathbased-requested"},
    AUTH("offline-access-scope", "sep-2207-client-metadata-grant-types"),
    AUTH("offline-access-not-supported", "sep-2207-offline-access-not-requested"),
    {"auth/client-credentials-basic", "test-tool", "ok: test", 0, "client-credentials-basic-auth"},
};

typedef struct {
    command_t *process;
    int gate; /* the clients wait for its lock */
} suite_t;

/* Returns once the servers of all `count` scenarios are up. */
static suite_t suite_start(const char *option, const char *value, size_t count)
{
    suite_t self = {.gate = open(test_path("gate"), O_CREAT | O_RDONLY | O_CLOEXEC, 0600)};
    cr_assert_eq(flock(self.gate, LOCK_EX), 0);
    const char *script = SUITE, *client = CLIENT;
    self.process = TROUPE_START(script, "client", option, value, "--command", client, "--timeout",
                                "600000", "-o", "results", .program = new_node());
    EVENTUALLY(test_count(test_read("servers"), "\n") == count);
    return self;
}

static void suite_finish(suite_t *self)
{
    TROUPE_OK("down"); /* the servers wait for their connections to close */
    flock(self->gate, LOCK_UN);
    file_close(&self->gate);
    command_wait(self->process);
}

static void configure(const scenario_t *scenario)
{
    json_object *server =
        json_at(where(parse_lines(test_read("servers")), "name", scenario->name), 0);
    json_object *context = dig(server, "context");
    mcp_config(test_json("'url':%s,'oauth':{'clientId':%s,'clientSecret':%s}",
                         dig_text(server, "url"), json_str(context, "client_id"),
                         json_str(context, "client_secret")));
    MODEL_SCRIPT("[{'calls':[{'name':%s,'input':{'a':2,'b':3}}]}]",
                 ARENA_CONCAT(test_arena(), "mcp__docs__", scenario->tool));
}

/* Runs a turn, takes the default for each question, and gives its notices and its call's result. */
static const char *try_tool(void)
{
    const char *id = PROMPT("work");
    command_t *wait;
    while ((wait = TROUPE("wait", id))->exit == EXIT_WAITING)
        TROUPE_OK("answer", id, "");
    ASSERT_EXIT(wait, 0);
    return ARENA_CONCAT(test_arena(), mcp_notices(id), "\n", mcp_results(id));
}

/* The user logs in whenever troupe says to, but gives up after a failure or a second try. */
static void go_through(const scenario_t *scenario)
{
    configure(scenario);
    const char *told = try_tool();
    int logins = 0;
    while (strstr(told, "troupe mcp login docs") && logins < LOGIN_COUNT_MAX) {
        logins++;
        command_t *login = TROUPE("mcp", "login", "docs");
        told = login->exit == 0 ? try_tool() : login->err;
        if (login->exit != 0)
            break;
    }
    cr_expect_eq(logins, scenario->logins, "%s took %d logins: %s", scenario->name, logins, told);
    cr_expect(scenario->result ? strstr(told, scenario->result) != NULL : !strstr(told, "\nok: "),
              "%s: %s", scenario->name, told);
}

static json_object *checks_of(const scenario_t *scenario)
{
    return parse_json(SH("cat results/\"$0\"-20*/checks.json", scenario->name));
}

/* A reconnection may be late on a busy machine, though never early. */
static bool is_late(json_object *check)
{
    return text_equal(dig_text(check, "details.slightlyLate"), "true");
}

static void judge(const scenario_t *scenario)
{
    json_object *checks = checks_of(scenario);
    cr_expect(json_count(where(where(checks, "id", scenario->check), "status", "SUCCESS")),
              "%s: %s did not succeed", scenario->name, scenario->check);
    for (size_t i = 0; i < json_count(checks); i++) {
        json_object *check = json_at(checks, i);
        const char *status = dig_text(check, "status");
        if (is_late(check))
            cr_log_warn("%s: %s", scenario->name, dig_text(check, "errorMessage"));
        else
            cr_expect(text_equal(status, "SUCCESS") || text_equal(status, "INFO"), "%s: %s",
                      scenario->name, json_text(test_arena(), check));
    }
}

HOST_TEST(conformance, each_client_scenario_that_troupe_supports_passes)
{
    suite_t suite = suite_start("--suite", "all", SCENARIO_COUNT);
    command_setenv("BROWSER", BROWSER);
    for (size_t i = 0; i < ARRAY_COUNT(scenarios); i++)
        go_through(&scenarios[i]);
    suite_finish(&suite);
    cr_log_info("%s", suite.process->out);
    for (size_t i = 0; i < ARRAY_COUNT(scenarios); i++)
        judge(&scenarios[i]);
}

/* The ways of `troupe mcp login` itself, with the servers of one scenario. */

static const char *address_of(command_t *login)
{
    AWAIT_OUT(login, "\n");
    return arena_copy(test_arena(), login->out, strcspn(login->out, "\n"));
}

static void check_pasting(void)
{
    command_t *login =
        TROUPE_START("mcp", "login", "docs", .env = {"BROWSER=false"}, .open_input = true);
    const char *end = TROUPE_OK(address_of(login), "1", .program = BROWSER);
    AWAIT_ERR(login, "No browser opened");
    const char *forged = text_replace(test_arena(), end, "state=", "state=x");
    SH("\"$0\" $1", BROWSER, forged);
    AWAIT_ERR(login, "wrong state");
    command_type(login, forged);
    AWAIT_ERR(login, "not where this login ends");
    host_crash("mcp");
    command_type(login, ARENA_CONCAT(test_arena(), "  ", end));
    ASSERT_EXIT(login, 0);
    ASSERT_HAS(try_tool(), "ok: test");
}

static void check_refusal(void)
{
    command_t *login = TROUPE_START("mcp", "login", "docs");
    const char *end = TROUPE_OK(address_of(login), "1", .program = BROWSER);
    SH("\"$0\" $1", BROWSER, text_replace(test_arena(), end, "code=", "error=access_denied&x="));
    ASSERT_HAS(ASSERT_EXIT(login, 1)->err, "access_denied");
}

static void check_other_names(const char *url)
{
    HOST_CONFIG("{'mcpServers':{'local':{'command':'true'}}}");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("mcp", "login", "local"), 1)->err, "is a command");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("mcp", "login", "locl"), 1)->err, "did you mean");
    ASSERT_EXIT(TROUPE("mcp", "login"), 2);

    test_write(".mcp.json",
               test_json("{'mcpServers':{'ours':{'url':%s,'oauth':{'scopes':'a b'}}}}", url));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("mcp", "login", "ours"), 1)->err, "trust");
    ASSERT_HAS(TROUPE_OK("trust", "--yes"), "scopes");
    ASSERT_TEXT(TROUPE_OK("complete", "mcp", "login", ""), "ours\t\n");
    ASSERT_HAS(TROUPE_OK("mcp", "login", "ours", .env = {"BROWSER=" BROWSER}), "&scope=a%20b&");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("mcp", "logout", url), 0)->err, "Logged out of ours");

    acp_t *acp = acp_open("{}");
    ACP_CALL(acp, "session/new",
             "{'cwd':%s,'mcpServers':[{'type':'http','name':'theirs','url':%s,'headers':[]}]}",
             test_path(""), url);
    TROUPE_OK("mcp", "login", "theirs", .env = {"BROWSER=bash " BROWSER " '%s' 2"});
}

HOST_TEST(conformance, login_takes_a_pasted_address_and_finds_any_server_by_name)
{
    const scenario_t scenario = AUTH("metadata-default", NULL);
    suite_t suite = suite_start("--scenario", scenario.name, 1);
    configure(&scenario);
    check_pasting();
    ASSERT_HAS(ASSERT_EXIT(TROUPE("mcp", "logout", "docs"), 0)->err, "Logged out");
    check_refusal();
    ASSERT_HAS(ASSERT_EXIT(TROUPE("mcp", "logout", "docs"), 0)->err, "no login");
    check_other_names(dig_text(parse_json(test_read("servers")), "url"));
    suite_finish(&suite);
}
