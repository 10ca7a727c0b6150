/* The tokens of MCP servers: renewals, kills and leaks. tests/mcp-server/locked.c is the server. */
#include "proto/base/text.h"
#include "tests/support/mcp.h"

#include <stdio.h>

#define RUN_LOGIN "troupe mcp login docs"

/* `members` go after the entry's `url`. Returns the server's origin. */
static const char *start_server(const char *members)
{
    command_t *server =
        TROUPE_START(test_path(""), .program = BUILD_FOLDER "/tests/mcp-server/locked-server");
    AWAIT_OUT(server, "\n");
    const char *origin = arena_copy(test_arena(), server->out, strcspn(server->out, "\n"));
    const char *url = ARENA_CONCAT(test_arena(), origin, "/mcp");
    mcp_config(test_json("'url':%s%j", url, test_json(members)));
    return origin;
}

static const char *printed(command_t *login)
{
    command_poll(login);
    return ARENA_CONCAT(test_arena(), login->out, login->err);
}

static const char *parameter(command_t *login, const char *name)
{
    const char *start = ARENA_CONCAT(test_arena(), "&", name, "=");
    const char *value = strstr(printed(login), start);
    cr_assert_not_null(value, "the address has no %s", name);
    value += strlen(start);
    return arena_copy(test_arena(), value, strcspn(value, "&\n"));
}

static command_t *begin_login(void)
{
    command_t *login = TROUPE_START("mcp", "login", "docs", .open_input = true);
    EVENTUALLY(strstr(printed(login), "&resource="));
    return login;
}

static command_t *paste(command_t *login, const char *more)
{
    command_type(login,
                 FORMAT("http://127.0.0.1/callback?code=%s&state=%s%s\n",
                        parameter(login, "code_challenge"), parameter(login, "state"), more));
    return login;
}

static void log_in(void)
{
    ASSERT_EXIT(paste(begin_login(), ""), 0);
}

static const char *files_with_tokens(void)
{
    return SH("cd \"$TROUPE_HOME\"; grep -rlE -D skip '(access|refresh)-token-' . | cut -d/ -f2");
}

HOST_TEST(mcp_oauth, sessions_share_one_refresh_and_its_tokens_outlast_a_kill)
{
    start_server("");
    log_in();
    MODEL_SCRIPT("[{'bash':'" SH_AWAIT("call") "'}," ECHO("{'text':'hi'}") "]");
    const char *ids[] = {PROMPT("one"), PROMPT("two"), PROMPT("three")};
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++)
        host_await(ids[i], "tool.started", 1);
    test_write("hold", "");
    test_write("expire", "");
    test_write("call", "");
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++)
        host_await(ids[i], "tool.started", 2);
    EVENTUALLY(mcp_count("docs", "refresh_token"));
    test_write("go", "");
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++) {
        ASSERT_EXIT(TROUPE("wait", ids[i]), 0);
        ASSERT_HAS(mcp_results(ids[i]), "ok: docs/echo says hi");
    }
    cr_assert_eq(mcp_count("docs", "refresh_token"), 1);
    cr_assert_eq(mcp_count("docs", "tools/call"), ARRAY_COUNT(ids));

    /* As if the kill had come before the new tokens had their name. */
    SH("cd \"$TROUPE_HOME\"/logins; for f in $(grep -l refresh-token *); do mv $f $f.new; done");
    host_crash("mcp");
    test_write("expire", "");
    ASSERT_HAS(mcp_results(mcp_turn()), "ok: docs/echo says hi");
    ASSERT_HAS(dig_text(mcp_heard("docs", "refresh_token"), "-1.form"), "=refresh-token-2&");
}

HOST_TEST(mcp_oauth, an_outage_keeps_the_login_and_a_revoked_one_ends)
{
    start_server("");
    log_in();
    test_write("expire", "");
    test_write("outage", "");
    ASSERT_HAS(mcp_notices(mcp_turn()), "HTTP 503");
    SH("rm outage");
    ASSERT_TEXT(mcp_notices(mcp_turn()), "");

    test_write("expire", "");
    test_write("revoked", "");
    ASSERT_HAS(mcp_notices(mcp_turn()), "no longer takes its login: run `" RUN_LOGIN);
    ASSERT_HAS(TROUPE("mcp", "ls", "--json")->out, "needs_login");
    cr_assert_eq(mcp_count("docs", "refresh_token"), 3);
    ASSERT_TEXT(files_with_tokens(), "");
}

/* Runs a call whose form is answered after its token has expired, and gives the call's result. */
static const char *answer_form_late(bool is_revoked)
{
    start_server("");
    log_in();
    MODEL_SCRIPT("[" ECHO("{'ask':true,'text':'hi'}") "]");
    const char *id = PROMPT("work");
    host_await(id, "request.opened", 1);
    test_write("expire", "");
    if (is_revoked)
        test_write("revoked", "");
    TROUPE_OK("answer", id, "accept");
    host_await(id, "turn.ended", 1);
    cr_assert_eq(mcp_count("docs", "tools/call"), 1);
    return mcp_results(id);
}

HOST_TEST(mcp_oauth, a_forms_answer_is_sent_again_with_a_new_token)
{
    ASSERT_TEXT(answer_form_late(false), "ok: docs/echo says hi");
}

HOST_TEST(mcp_oauth, a_call_ends_at_once_if_its_forms_answer_needs_a_new_login)
{
    ASSERT_HAS(answer_form_late(true), "no longer takes its login: run `" RUN_LOGIN
                                       "`\nIt may have had some of its effect");
}

HOST_TEST(mcp_oauth, the_get_stream_is_opened_again_with_a_new_token_during_a_call)
{
    start_server("");
    log_in();
    test_write("stream", "");
    MODEL_SCRIPT("[" ECHO("{'ask':true,'text':'hi'}") "]");
    host_await(PROMPT("work"), "request.opened", 1);
    size_t count = mcp_count("docs", "GET");

    test_write("expire", "");

    EVENTUALLY(mcp_count("docs", "GET") > count);
    cr_assert_eq(mcp_count("docs", "refresh_token"), 1);
}

HOST_TEST(mcp_oauth, a_token_that_the_server_quotes_in_an_error_is_masked)
{
    start_server("");
    log_in();
    test_write("quote", "");
    ASSERT_HAS(mcp_notices(mcp_turn()), "no use for " REDACTED);
    ASSERT_HAS(TROUPE("mcp", "ls", "--json")->out, "no use for " REDACTED);
}

HOST_TEST(mcp_oauth, the_actor_leaves_only_once_a_refresh_is_saved)
{
    start_server("");
    log_in();
    test_write("hold", "");
    test_write("expire", "");
    command_t *listing = TROUPE_START("mcp", "ls");
    EVENTUALLY(mcp_count("docs", "refresh_token"));
    pid_t pid = host_signal("mcp", SIGTERM);
    host_actors(); /* a round trip, so that the signal arrives before the tokens do */
    test_write("go", "");
    EVENTUALLY(host_pid("mcp") != pid);
    command_wait(listing);
    ASSERT_TEXT(mcp_notices(mcp_turn()), "");
    cr_assert_eq(mcp_count("docs", "refresh_token"), 1);
}

HOST_TEST(mcp_oauth, down_waits_for_a_refresh_and_an_adopted_copy_has_no_login)
{
    start_server("");
    log_in();
    test_write("hold", "");
    test_write("expire", "");
    command_t *listing = TROUPE_START("mcp", "ls");
    EVENTUALLY(mcp_count("docs", "refresh_token"));
    command_t *down = TROUPE_START("down");
    EVENTUALLY(strstr(printed(down), "new tokens"));
    test_write("go", "");
    ASSERT_EXIT(down, 0);
    command_wait(listing);

    SH("cp -a \"$TROUPE_HOME\" copy; export TROUPE_HOME=$PWD/copy; " BUILD_FOLDER
       "/bin/troupe adopt; " BUILD_FOLDER "/bin/troupe down; test ! -e copy/logins");
    ASSERT_TEXT(mcp_notices(mcp_turn()), "");
    cr_assert_eq(mcp_count("docs", "refresh_token"), 1);
}

HOST_TEST(mcp_oauth, a_token_is_renewed_before_it_expires)
{
    start_server("");
    test_write("token.json", "\"expires_in\":1");
    log_in();
    size_t refused_count = mcp_count("docs", "unauthorized");
    EVENTUALLY(TROUPE_OK("mcp", "ls") && mcp_count("docs", "refresh_token"));
    cr_assert_eq(mcp_count("docs", "unauthorized"), refused_count);
}

HOST_TEST(mcp_oauth, a_login_outlasts_a_kill_and_its_token_stays_in_one_file_until_logout)
{
    start_server("");
    command_t *login = begin_login();
    host_crash("mcp");
    ASSERT_EXIT(paste(login, ""), 0);
    MODEL_SCRIPT("[" ECHO("{'leak':true}") "]");
    const char *id = mcp_turn();
    ASSERT_TEXT(mcp_results(id), "ok: " REDACTED);
    ASSERT_TEXT(files_with_tokens(), "logins\n");
    ASSERT_TEXT(SH("stat -c %a \"$TROUPE_HOME\"/logins/* | uniq"), "600\n");

    TROUPE_OK("mcp", "logout", "docs");
    ASSERT_TEXT(files_with_tokens(), "");
    EVENTUALLY(mcp_count("docs", "revoke"));
    TROUPE_OK("run", "-s", id, "again");
    ASSERT_HAS(mcp_notices(id), RUN_LOGIN);
    cr_assert_null(dig(mcp_heard("docs", "unauthorized"), "-1.given"));
}

HOST_TEST(mcp_oauth, tools_that_come_across_a_login_show_no_secret)
{
    start_server(",'oauth':{'clientId':'robot','clientSecret':'robot-secret-5150'}");
    log_in();
    SH("cat \"$TROUPE_HOME\"/logins/* | tr -c '[:graph:]' ' ' >copy; echo robot-secret-5150 "
       ">>copy");
    MODEL_SCRIPT("[{'bash':'cat copy'}]");
    const char *results = mcp_results(mcp_turn());
    ASSERT_HAS(results, REDACTED);
    ASSERT_LACKS(results, "robot-secret");
    ASSERT_TEXT(files_with_tokens(), "logins\n");
}

HOST_TEST(mcp_oauth, no_refresh_token_is_spent_while_the_disk_fails)
{
    start_server("");
    log_in();
    /* The first refusal is saved, and that write would fail before any refresh was tried. */
    test_write("expire", "");
    ASSERT_TEXT(mcp_notices(mcp_turn()), "");

    SH("cd \"$TROUPE_HOME\"/logins; TOKENS=$(grep -l refresh-token *); mkdir $TOKENS.new");
    test_write("expire", "");
    ASSERT_HAS(mcp_notices(mcp_turn()), "cannot be saved");
    cr_assert_eq(mcp_count("docs", "refresh_token"), 1);

    SH("rmdir \"$TROUPE_HOME\"/logins/*.new");
    host_crash("mcp");
    ASSERT_TEXT(mcp_notices(mcp_turn()), "");
    cr_assert_eq(mcp_count("docs", "refresh_token"), 2);
}

HOST_TEST(mcp_oauth, a_tenant_may_name_its_root_but_a_clients_secret_keeps_to_one_origin)
{
    const char *origin = start_server(",'oauth':{'clientId':'robot','clientSecret':'s3cret'}");
    const char *tenant = ARENA_CONCAT(test_arena(), origin, "/tenant");
    test_write("resource.json", test_json("'authorization_servers':[%s]", tenant));
    log_in();
    test_write("issuer.json", test_json("'token_endpoint':'http://127.0.0.1:1/token'"));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("mcp", "login", "docs"), 1)->err, "troupe mcp logout docs");
}

HOST_TEST(mcp_oauth, a_client_is_registered_again_only_for_scopes_that_it_lacks)
{
    start_server(",'oauth':{'callbackPort':7454}");
    test_write("client.json", "\"scope\":\"read\"");
    log_in();
    log_in();
    cr_assert_eq(mcp_count("docs", "register"), 1);
    MODEL_SCRIPT("[" ECHO("{'scope':'write'}") "]");
    mcp_turn();
    ASSERT_HAS(ASSERT_EXIT(paste(begin_login(), "&error=invalid_scope"), 1)->err,
               "\"read write\"; run `troupe mcp logout docs`");
    cr_assert_eq(mcp_count("docs", "register"), 2);
}

HOST_TEST(mcp_oauth, after_a_403_the_next_login_asks_for_the_union)
{
    start_server("");
    log_in();
    MODEL_SCRIPT("[" ECHO("{'scope':'write'}") "," ECHO("{'text':'hi'}") "]");
    const char *id = mcp_turn();
    ASSERT_HAS(mcp_results(id), "more scope (write): run `" RUN_LOGIN "`\nNothing was done.");
    ASSERT_HAS(mcp_results(id), "|ok: docs/echo says hi");
    ASSERT_HAS(mcp_notices(id), RUN_LOGIN);
    cr_assert_eq(mcp_count("docs", "tools/call"), 2);
    host_crash("mcp");
    ASSERT_TEXT(parameter(begin_login(), "scope"), "read%20write");
}

HOST_TEST(mcp_oauth, a_turn_gets_a_token_with_the_clients_credentials_by_itself)
{
    start_server(",'oauth':{'clientId':'robot','clientSecret':'robot-secret-5150'}");
    test_write("issuer.json", "\"grant_types_supported\":[\"client_credentials\"]");
    MODEL_SCRIPT("[{'bash':'touch expire'}," ECHO("{'text':'hi'}") "]");
    ASSERT_HAS(mcp_results(mcp_turn()), "ok: docs/echo says hi");
    cr_assert_eq(mcp_count("docs", "client_credentials"), 2);
    SH("! grep -r robot-secret \"$TROUPE_HOME\"/logins");
}

HOST_TEST(mcp_oauth, a_login_that_cannot_be_trusted_is_refused_with_the_cause)
{
    static const struct {
        const char *file, *members, *cause;
    } cases[] = {
        {"resource.json", "'resource':'http://127.0.0.1:1/mcp'", "another resource"},
        {"issuer.json", "'issuer':'http://127.0.0.1:1'", "another issuer"},
        {"issuer.json", "'authorization_endpoint':'file:///x'", "`authorization_endpoint`"},
        {"issuer.json", "'code_challenge_methods_supported':['plain']", "PKCE"},
        {"issuer.json", "'registration_endpoint':null", "`clientId`"},
    };
    start_server("");
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        test_write(cases[i].file, test_json(cases[i].members));
        ASSERT_HAS(ASSERT_EXIT(TROUPE("mcp", "login", "docs"), 1)->err, cases[i].cause);
        remove(test_path(cases[i].file));
    }
    test_write("issuer.json", "\"authorization_response_iss_parameter_supported\":true");
    ASSERT_HAS(ASSERT_EXIT(paste(begin_login(), ""), 1)->err, "another issuer");
    cr_assert_eq(mcp_count("docs", "authorization_code"), 0);

    remove(test_path("issuer.json"));
    ASSERT_HAS(ASSERT_EXIT(paste(begin_login(), "&iss=other"), 1)->err, "another issuer");
    test_write("revoked", "");
    ASSERT_HAS(ASSERT_EXIT(paste(begin_login(), ""), 1)->err,
               "code=" REDACTED "&code_verifier=" REDACTED);
}
