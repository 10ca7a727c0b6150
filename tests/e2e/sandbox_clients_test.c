/* What the clients make of the sandbox: its switches, its absence, and the answers that make
 * rules. */
#include "tests/e2e/tmux.h"
#include "tests/support/acp.h"
#include "tests/support/sandbox.h"

#define PERMISSION "session/request_permission"

static const char *shown(const char *session, const char *key)
{
    return dig_text(host_show(session), key);
}

HOST_TEST(sandbox_clients, the_switches_decide_in_order_and_the_option_stays)
{
    sandbox_require();
    HOST_CONFIG("{'sandbox':false}");
    TROUPE_OK("run", "--name", "it", "hi", .env = {"TROUPE_SANDBOX"});
    ASSERT_TEXT(shown("it", "sandbox"), "false");
    TROUPE_OK("run", "-c", "hi", .env = {"TROUPE_SANDBOX= ON"});
    ASSERT_TEXT(shown("it", "sandbox"), "true");

    sandbox_turn_on();
    HOST_CONFIG("{}");
    TROUPE_OK("run", "-c", "--no-sandbox", "hi");
    TROUPE_OK("run", "-c", "hi");
    ASSERT_HAS(TROUPE_OK("show"), "off, by --no-sandbox");
    TROUPE_OK("run", "-c", "--sandbox", "hi", .env = {"TROUPE_SANDBOX=off"});
    ASSERT_TEXT(shown("it", "sandbox"), "true");

    ASSERT_EXIT(TROUPE("run", "--sandbox", "--no-sandbox", "hi"), 2);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "hi", .env = {"TROUPE_SANDBOX=no"}), 1)->err, "on or off");
    ASSERT_EXIT(TROUPE("doctor", .env = {"TROUPE_SANDBOX=no"}), 1);
    ASSERT_HAS(TROUPE_OK("doctor"), "Landlock");
}

/* A troupe for which bubblewrap fails as it does on Ubuntu 24.04. */
static const char *troupe_with_broken_bubblewrap(void)
{
    test_write("../fails",
               "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n");
    test_write("../broken", FORMAT("#!/bin/sh\nexec bwrap --dev-bind / / --ro-bind '%s' "
                                   "\"$(command -v bwrap)\" '%s' \"$@\"\n",
                                   test_outside("fails"), TROUPE_PROGRAM));
    SH("chmod +x ../fails ../broken");
    return test_outside("broken");
}

HOST_TEST(sandbox_clients, without_bubblewrap_every_client_refuses_auto_and_the_rest_works)
{
    sandbox_turn_on();
    const char *broken = troupe_with_broken_bubblewrap();
    TROUPE_OK("run", "--name", "it", "--mode", "auto", "hi");
    const char *revision = shown("it", "revision");

    command_t *run = ASSERT_EXIT(TROUPE("run", "--mode", "auto", "hi", .program = broken), 1);
    ASSERT_HAS(run->err, "AppArmor");
    ASSERT_HAS(run->err, "--no-sandbox");
    ASSERT_EXIT(TROUPE("run", "-s", "it", "hi", .program = broken), 1);
    ASSERT_EXIT(TROUPE("--mode", "auto", .program = broken), 1);
    ASSERT_TEXT(shown("it", "revision"), revision);
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 1);

    TROUPE_OK("run", "-s", "it", "--shell", "true", .program = broken);
    TROUPE_OK("run", "-s", "it", "--no-sandbox", "hi", .program = broken);
    TROUPE_OK("run", "--name", "asks", "hi", .program = broken);
    ASSERT_HAS(TROUPE_OK("show", "asks", .program = broken), "off: bubblewrap cannot run");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("doctor", .program = broken), 1)->out, "fix: On Ubuntu");
    TROUPE_OK("doctor", .program = broken, .env = {"TROUPE_SANDBOX=off"});
    ASSERT_HAS(ASSERT_EXIT(TROUPE("demo", .program = broken), 0)->err, "leaves out the sandbox");

    static const char to_auto[] = "{'sessionId':%s,'modeId':'auto'}";
    acp_t *acp = acp_open_with(LAUNCH("acp", .program = broken, .open_input = true), "{}");
    ASSERT_HAS(acp_outcome(acp, acp_send(acp, "session/set_mode", to_auto, acp_new(acp))),
               "--no-sandbox");
    acp = acp_open_with(LAUNCH("acp", "--no-sandbox", .program = broken, .open_input = true), "{}");
    ASSERT_TEXT(acp_outcome(acp, acp_send(acp, "session/set_mode", to_auto, acp_new(acp))), "ok");

    tmux_open(100, 30);
    tmux_chat("../broken --mode edit");
    KEYS("BTab");
    ASSERT_HAS(AWAIT_SCREEN("mode auto is refused"), "· no sandbox");
    KEYS("BTab");
    ASSERT_LACKS(AWAIT_SCREEN("openai/mock · plan"), "is now auto");
    tmux_leave();
}

HOST_TEST(sandbox_clients, answer_takes_other_rules_and_rules_lists_those_of_a_session)
{
    MODEL_SCRIPT("[{'bash':'touch a'}, {'bash':'mkdir b'}, {'bash':'mkdir c'}, 'Done']");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--name", "it", "go"), 3)->err,
               "allow|always|session|deny");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("answer", "it", "always", "--rule", "bash(touch"), 2)->err,
               "--rule");
    ASSERT_EXIT(TROUPE("answer", "it", "allow", "--rule", "bash(touch a)"), 2);
    ASSERT_EXIT(TROUPE("answer", "it", "always", "bash(touch a)"), 2);
    TROUPE_OK("answer", "it", "session", "--rule", "bash(touch a)", "--rule", "bash(mkdir *)");

    TROUPE_OK("wait", "it");
    cr_assert(test_exists("a") && test_exists("c"));
    json_object *rules = TROUPE_JSON("rules", "--json");
    ASSERT_TEXT(pluck(where(rules, "source", "session"), NULL, "rule"),
                "bash(touch a) bash(mkdir *)");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("rules", "it", "--rm", "bash(touch a)"), 1)->err,
               "stays with session");
}

HOST_TEST(sandbox_clients, both_terminals_let_the_rule_be_edited_in_place)
{
    MODEL_SCRIPT("{'first':[{'bash':'touch a'}, {'bash':'mkdir b'}, 'Finished'],"
                 " 'second':[{'bash':'ln -s a c'}, {'bash':'cp a d'}, {'bash':'mv d e'}, 'Over']}");
    tmux_open(100, 50);
    KEYS("troupe run first; stty -a | grep -o ' icanon'", "Enter");
    AWAIT_SCREEN("Allow? [y/a/s/e/n]");
    KEYS("e", "Enter");
    AWAIT_SCREEN("Always allow: bash(touch");
    KEYS("C-u", "bash(touch a b)", "Enter");
    AWAIT_SCREEN("always allow bash(mkdir");
    KEYS("e", "Enter");
    AWAIT_SCREEN("Always allow: bash(mkdir");
    TROUPE_OK("answer", dig_text(TROUPE_JSON("show", "--json"), "id"), "allow");
    ASSERT_HAS(AWAIT_SCREEN("\n icanon"), "(settled elsewhere)");

    tmux_chat("troupe");
    KEYS("second", "Enter");
    AWAIT_SCREEN("e  edit that rule first");
    KEYS("e");
    AWAIT_SCREEN("? bash(ln ");
    KEYS("BSpace", "Enter");
    AWAIT_SCREEN("is no rule");
    KEYS("C-u", "bash(ln -s a *)", "M-Enter", "bash(ln b)", "Enter");
    AWAIT_SCREEN("Allowed from now on: bash(ln -s a *)");
    ASSERT_LACKS(AWAIT_SCREEN("always allow bash(cp"), "lines in all");
    KEYS("e");
    AWAIT_SCREEN("? bash(cp ");
    TROUPE_OK("answer", dig_text(TROUPE_JSON("show", "--json"), "id"), "allow");
    ASSERT_LACKS(AWAIT_SCREEN("always allow bash(mv"), "? bash(cp ");
    KEYS("s");
    ASSERT_HAS(AWAIT_SCREEN("Over"), "Allowed in this session: bash(mv");
    ASSERT_TEXT(pluck(where(TROUPE_JSON("rules", "--json"), "source", "always"), NULL, "rule"),
                "bash(touch a b) bash(ln -s a *) bash(ln b)");
    tmux_leave();
}

HOST_TEST(sandbox_clients, a_request_for_a_host_leaves_its_call_running_and_is_withdrawn)
{
    sandbox_turn_on();
    HOST_CONFIG("{'mode':'auto'}");
    site_t site = site_start(SITE_ADDRESS);
    MODEL_SCRIPT("[{'bash':%s}, {'bash':%s}, 'Done']",
                 ARENA_CONCAT(test_arena(), "curl -sS ", site.url),
                 ARENA_CONCAT(test_arena(), "printf 'live%s\\n' 1; curl -sS ", site.url,
                              " & " SH_AWAIT("quit") "; kill $!; wait"));
    acp_t *acp = acp_open("{}");
    int64_t turn = acp_prompt(acp, acp_new(acp), "work");
    json_object *request = acp_await(acp, PERMISSION, 1);
    ASSERT_TEXT(dig_text(request, "params.toolCall.kind"), "fetch");
    acp_choose(acp, request, "allow");
    acp_await(acp, PERMISSION, 2);
    ASSERT_TEXT(site_hits(&site), "/ ");

    tmux_open(100, 40);
    tmux_chat("troupe -c");
    AWAIT_SCREEN("y  allow it for this call");
    ASSERT_HAS(AWAIT_SCREEN("live1"), "· sandbox");
    test_write("quit", "");

    ASSERT_LACKS(AWAIT_SCREEN("Done"), "Permission needed");
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    acp_await(acp, "$/cancel_request", 1);
    json_object *updates = acp_updates(acp, "tool_call_update");
    cr_assert_eq(json_count(acp_updates(acp, "tool_call")), 4);
    cr_assert_eq(test_count(pluck(updates, NULL, "status"), "completed"), 3);
    cr_assert_eq(test_count(pluck(updates, NULL, "status"), "failed"), 1);
    tmux_leave();
}

HOST_TEST(sandbox_clients, an_editor_shows_why_a_call_would_leave_and_can_allow_it_for_the_session)
{
    sandbox_turn_on();
    HOST_CONFIG("{'mode':'auto'}");
    static const char step[] = "{'calls':[{'name':'bash','input':{'command':%s,'unsandboxed':true,"
                               "'reason':'it is next door'}}]}";
    MODEL_SCRIPT("[%j, %j, 'Done']", test_json(step, "touch ../a"), test_json(step, "touch ../b"));
    acp_t *acp = acp_open("{}");
    int64_t turn = acp_prompt(acp, acp_new(acp), "work");
    json_object *request = acp_await(acp, PERMISSION, 1);
    ASSERT_HAS(dig_text(request, "params.toolCall.title"), "[unsandboxed] touch ../a");
    ASSERT_HAS(dig_text(request, "params.toolCall.content"), "it is next door");

    acp_choose(acp, request, "session");

    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    cr_assert(test_exists("../a") && test_exists("../b"));
    ASSERT_TEXT(pluck(TROUPE_JSON("rules", "--json"), NULL, "source"), "session");
}
