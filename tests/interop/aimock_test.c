/* The three model clients against @copilotkit/aimock, whose authors read the APIs for themselves.
 * `npm ci --ignore-scripts` in this folder installs it; tools/test does so. */
#include "tests/interop/node.h"
#include "tests/support/host.h"

#define LISTENING "listening on "

/* In pieces of three UTF-16 units, so that some cut a character in two. Its CommonJS build, since
 * the other imports a name that Debian 12's Node 18 lacks. */
static void use_aimock(const char *api)
{
    command_t *aimock =
        TROUPE_START(FOLDER "/node_modules/@copilotkit/aimock/dist/cli.cjs", "--port", "0",
                     "--chunk-size", "3", "--fixtures", FOLDER "/aimock.json", .program = "node");
    AWAIT_OUT(aimock, LISTENING);
    const char *url = strstr(aimock->out, LISTENING) + strlen(LISTENING);
    HOST_CONFIG("{'mode':'auto','providers':{'aimock':{'api':%s,'base_url':%s}}}", api,
                FORMAT("%.*s/v1", (int)strcspn(url, "\n"), url));
    command_setenv("TROUPE_MODEL", "aimock/mock");
}

static void check_a_turn_with_calls(void)
{
    json_object *events = TROUPE_LINES("run", "--json", "work");
    ASSERT_TEXT(pluck_joined(events, "thought", "text", ""), "Two steps will do.");
    ASSERT_TEXT(pluck_joined(events, "text", "text", ""), "Working.Done: 🙂🙂 日本");
    ASSERT_TEXT(pluck(events, "tool.finished", "status"), "ok ok");
    ASSERT_TEXT(test_read("notes"), "größe 🙂🙂 日本\n");
}

static void check_failures(void)
{
    json_object *events = TROUPE_LINES("run", "--json", "flaky");
    json_object *notices = where(events, "type", "notice");
    ASSERT_HAS(dig_text(notices, "0.text"), "Slow down");
    ASSERT_HAS(dig_text(notices, "1.text"), "cut off");
    cr_assert_eq(count_of(events, "message.ended"), 1);
    ASSERT_HAS(pluck_joined(events, "text", "text", ""), "At last");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "revoked"), 1)->err, "Revoked");
}

static void check_api(const char *api)
{
    use_aimock(api);
    check_a_turn_with_calls();
    check_failures();
}

HOST_TEST(aimock, chat_completions_streams_calls_and_fails_as_it_should)
{
    check_api("openai-chat");
}

HOST_TEST(aimock, responses_streams_calls_and_fails_as_it_should)
{
    check_api("openai-responses");
}

HOST_TEST(aimock, messages_streams_calls_and_fails_as_it_should)
{
    check_api("anthropic");
}
