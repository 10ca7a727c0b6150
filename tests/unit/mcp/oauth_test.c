/* What a login reads from strangers: challenges and URLs. */
#include "actors/capability/mcp/oauth/challenge.h"
#include "actors/capability/mcp/oauth/urls.h"
#include "tests/support/support.h"

TestSuite(oauth, .timeout = 60);

static const char *scopes_in(const char *header)
{
    challenge_t challenge = challenge_parse(test_arena(), header);
    return str_list_join(&challenge.scopes, "+", test_arena());
}

Test(oauth, only_the_bearer_challenge_counts)
{
    ASSERT_TEXT(scopes_in(NULL), "");
    ASSERT_TEXT(scopes_in("bearer SCOPE = \"a b a\""), "a+b");
    ASSERT_TEXT(scopes_in("Basic scope=x, Bearer scope=a, DPoP scope=y"), "a");
    ASSERT_TEXT(scopes_in("Negotiate YQ==, Bearer scope=a"), "a");
    ASSERT_TEXT(scopes_in("Bearer realm=\"\\\", scope=x\", scope=\"a \x1b[0m"), "a");
    ASSERT_TEXT(
        challenge_parse(test_arena(), "Bearer resource_metadata=https://a/b?c=d, x=y").metadata_url,
        "https://a/b?c=d");
}

Test(oauth, any_value_comes_back_from_a_challenge_and_from_a_query)
{
    static const char alphabet[] = "ab \t,=\"\\%+&#?\xc3";
    arena_t *arena = test_arena();
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        buf_t value = {0}, quoted = {0}, query = {0};
        for (uint64_t left = 1 + test_random(&seed, 12); left; left--) {
            char byte = alphabet[test_random(&seed, sizeof alphabet - 1)];
            buf_putc(&value, byte);
            buf_printf(&quoted, "%s%c", strchr("\"\\", byte) ? "\\" : "", byte);
        }
        const char *text = buf_finish(&value, arena), *inner = buf_finish(&quoted, arena);
        challenge_t challenge = challenge_parse(
            arena,
            arena_printf(arena, "Basic realm=\"%s\", Bearer error=\"%s\",scope=s", inner, inner));
        ASSERT_TEXT(challenge.error, text);
        cr_assert_eq(challenge.scopes.count, 1);

        url_put_parameter(&query, "xcode", text);
        url_put_parameter(&query, "code", text);
        const char *url = ARENA_CONCAT(arena, "/?", buf_finish(&query, arena), "#code=no");
        ASSERT_TEXT(url_parameter(arena, url, "code"), text);
    }
}

Test(oauth, a_secret_goes_over_https_or_stays_on_this_machine)
{
    static const char *const unsafe[] = {NULL,
                                         "http://a.test/",
                                         "file:///x",
                                         "https://",
                                         "https://a.test/a b",
                                         "https://u@a.test/",
                                         "http://localhost\\.a.test/",
                                         "http://localhost.a.test/",
                                         "-https://a.test",
                                         "ftp://localhost"};
    arena_t *arena = test_arena();
    for (size_t i = 0; i < ARRAY_COUNT(unsafe); i++)
        cr_assert_not(url_is_safe(arena, unsafe[i], "http://localhost/mcp"), "case %zu", i);
    cr_assert(url_is_safe(arena, "https://a.test/token?x=1", "https://b.test/mcp"));
    cr_assert(url_is_safe(arena, "http://[::1]:80/token", "http://localhost/mcp"));
    cr_assert_not(url_is_safe(arena, "http://127.0.0.1/token", "https://b.test/mcp"));
}

Test(oauth, a_resource_covers_only_its_own_origin_and_path)
{
    static const char *const covering[] = {"https://a.test", "https://A.test:443/v1/",
                                           "https://a.test/v1/mcp"};
    static const char *const others[] = {"http://a.test:443/v1",    "https://a.test:1",
                                         "https://b.test",          "https://a.test/v",
                                         "https://a.test/v1/mcp/x", ""};
    for (size_t i = 0; i < ARRAY_COUNT(covering); i++)
        cr_assert(url_is_within(test_arena(), "https://a.test/v1/mcp?k=1", covering[i]), "%zu", i);
    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        cr_assert_not(url_is_within(test_arena(), "https://a.test/v1/mcp", others[i]), "%zu", i);
}
