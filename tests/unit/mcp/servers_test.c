/* Lists of servers, as the config gives them and as G28 compares them. */
#include "store/config/mcp_servers.h"
#include "store/config/redact.h"
#include "tests/support/pluck.h"

#include <stdlib.h>

TestSuite(servers, .timeout = 60);

static server_list_t configured(const char *servers)
{
    config_t config;
    err_t err;
    test_write("config.json", test_json("{'mcpServers':{%j}}", test_json(servers)));
    cr_assert_eq(config_read(test_arena(), test_path("config.json"), &config, &err), 0, "%s",
                 err.text);
    cr_assert_eq(config.warnings.count, 0);
    return servers_of_config(test_arena(), &config);
}

static bool are_alike(server_list_t one, server_list_t other)
{
    one = servers_normalised(test_arena(), &one);
    other = servers_normalised(test_arena(), &other);
    return record_equal(&kind_server_list, &one, &other);
}

Test(servers, variables_are_expanded_and_any_other_dollar_stays)
{
    setenv("WHO", "me", 1);
    server_list_t list = configured(
        "'a':{'command':'x','env':{'A':'$WHO','B':'x${WHO}y','C':'pa$WHO','D':'$UNSET_HERE',"
        "'E':'$1 ${ $'}},'b':{'type':'http','url':'http://h/','headers':{'K':'Bearer $WHO'}}");
    ASSERT_TEXT(str_list_join(&list.items[0].env, "|", test_arena()),
                "A=me|B=xmey|C=pa$WHO|D=|E=$1 ${ $");
    ASSERT_TEXT(list.items[1].headers.items[0], "K: Bearer me");
}

Test(servers, G28_only_the_order_of_arguments_matters)
{
    cr_assert(are_alike(configured("'a':{'command':'x','env':{'A':'1','B':'2'}},"
                                   "'b':{'url':'http://h/','headers':{'X':'1','Y':'2'}}"),
                        configured("'b':{'url':'http://h/','headers':{'y':'2','X':'1'}},"
                                   "'a':{'command':'x','args':[],'env':{'B':'2','A':'1'}}")));
    cr_assert_not(are_alike(configured("'a':{'command':'x','args':['1','2']}"),
                            configured("'a':{'command':'x','args':['2','1']}")));
    cr_assert_not(are_alike(configured("'a':{'command':'x','env':{'A':'1'}}"),
                            configured("'a':{'command':'x','env':{'A':'2'}}")));
}

Test(servers, a_header_that_would_make_two_is_refused_and_not_quoted)
{
    setenv("TOKEN", "secret\r\nHost: other", 1);
    server_list_t list = configured("'web':{'url':'http://h/','headers':{'K':'$TOKEN'}}");
    err_t err;
    cr_assert_eq(servers_check(test_arena(), &list, &err), -1);
    ASSERT_HAS(err.text, "\"web\"");
    ASSERT_LACKS(err.text, "secret");
}

Test(servers, oauth_takes_variables_and_scopes_in_either_form)
{
    setenv("SECRET", "s3cret-value", 1);
    server_list_t list =
        configured("'a':{'url':'http://h/','oauth':{'clientId':'me','clientSecret':'$SECRET',"
                   "'scopes':['read','write'],'callbackPort':8123}},"
                   "'b':{'url':'http://h/','oauth':{'clientId':'${UNSET_HERE}','scopes':' read  "
                   "write read'}}");
    const oauth_t *oauth = &list.items[0].oauth;
    ASSERT_TEXT(oauth->client_id, "me");
    ASSERT_TEXT(oauth->client_secret, "s3cret-value");
    cr_assert_eq(oauth->port, 8123);
    ASSERT_TEXT(redact_line(test_arena(), &list.items[0], "bad s3cret-value"), "bad [redacted]");
    cr_assert_null(list.items[1].oauth.client_id);
    LIST_EACH (server, &list)
        ASSERT_TEXT(str_list_join(&server->oauth.scopes, "|", test_arena()), "read|write");
}
