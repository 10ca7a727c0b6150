/* /NAME ARGS: the commands and skills of a project and its user, from each client. */
#include "tests/e2e/hosted.h"
#include "tests/e2e/tmux.h"
#include "tests/support/acp.h"

#define FIX "---\ndescription: Mends it\nargument-hint: ISSUE\n---\nMend $ARGUMENTS."

static void command(const char *name, const char *text)
{
    test_write(FORMAT(".claude/commands/%s.md", name), text);
}

static const char *heard_for(const char *prompt)
{
    TROUPE_OK("run", prompt);
    return model_heard(-1, "user");
}

HOST_TEST(slash, run_expands_a_command_or_a_skill_and_nothing_else)
{
    command("fix", FIX);
    command("git/tidy", "Tidy.");
    command("ship", "Loses to the skill.");
    test_write("../.claude/commands/fix.md", "Loses to the project.");
    test_write("../.claude/commands/mine.md", "Mine.");
    test_write(".agents/skills/ship/SKILL.md",
               "---\nname: launch\ndescription: Ships\n---\nShip it.");

    ASSERT_TEXT(heard_for("/fix 12  13"), "Mend 12  13.");
    ASSERT_TEXT(dig_text(TROUPE_JSON("show", "--json"), "title"), "/fix 12 13");
    ASSERT_TEXT(heard_for("/git:tidy"), "Tidy.");
    ASSERT_TEXT(heard_for("/tidy"), "Tidy.");
    ASSERT_TEXT(heard_for("/mine"), "Mine.");
    ASSERT_HAS(heard_for("/ship now"), "skills/ship:\n\nShip it.\n\nARGUMENTS: now");
    ASSERT_HAS(heard_for("/launch"), "Ship it.");
    ASSERT_TEXT(heard_for("/etc/hosts is odd"), "/etc/hosts is odd");
    ASSERT_TEXT(heard_for("/fixed it"), "/fixed it");
    TROUPE_OK("run", "--origin", "mail", "/fix 1");
    ASSERT_HAS(model_heard(-1, "user"), "/fix 1");
    ASSERT_TEXT(TROUPE_OK("complete", "--", "run", "/f"), "/fix\tMends it\n");
}

HOST_TEST(slash, a_path_is_attached_only_if_it_is_free_to_read)
{
    test_write("open", "OPEN " MODEL_KEY);
    test_write(".env", "HIDDEN");
    test_write("denied", "HIDDEN");
    test_write("../outside", "HIDDEN");
    test_write(".claude/settings.json", "{\"permissions\":{\"deny\":[\"Read(./denied)\"]}}");
    command("see", "See @$1, @.env, @denied and @../outside.");

    ASSERT_HAS(TROUPE("run", "--mode", "auto", "/see open")->err, "denied goes by its name alone");
    ASSERT_HAS(model_heard(-1, "user"), "OPEN [redacted]");
    ASSERT_LACKS(model_heard(-1, "user"), "HIDDEN");
}

HOST_TEST(slash, a_link_reaches_no_file_that_the_config_or_the_prompt_denies)
{
    command("other", "Other.");
    test_write("plans.md", "HIDDEN");
    SH("ln -s ../../plans.md .claude/commands/fix.md");
    TROUPE_OK("run", "--deny", "read(plans.md)", "/fix");
    ASSERT_TEXT(model_heard(-1, "user"), "/fix");
    HOST_CONFIG("{'permissions':{'deny':['read(plans.md)']}}");
    ASSERT_TEXT(heard_for("/fix"), "/fix");
}

HOST_TEST(slash, a_shell_line_needs_trust_and_takes_its_arguments_as_text)
{
    test_write("key", MODEL_KEY);
    command("say", "!`touch ran; printf '<%s>' $ARGUMENTS \"$1\" '$2' \"$(echo $1)\"`");
    command("fail", "!`cat key >&2; exit 3` !`yes`");
    command("twice", "!`sh -c 'echo $1'`");
    ASSERT_HAS(TROUPE("run", "/say a")->err, "troupe trust");
    ASSERT_HAS(model_heard(-1, "user"), "[not run]");
    cr_assert(!test_exists("ran"));

    ASSERT_HAS(TROUPE_OK("trust", "--yes"), "touch ran");
    ASSERT_TEXT(heard_for("/say \"$(touch x)\" *;'"),
                "<$(touch x)><*;'><$(touch x)><*;'><$(touch x)>");
    ASSERT_HAS(heard_for("/fail"), "[redacted]\n[exit 3] y\ny\n");
    ASSERT_HAS(model_heard(-1, "user"), "y\n[cut at 64 KiB]");
    ASSERT_HAS(TROUPE("run", "/twice 'a;touch x'")->err, "could run its arguments as code");
    cr_assert(!test_exists("x"));

    command("say", "!`touch changed`");
    ASSERT_HAS(heard_for("/say"), "[not run]");
    cr_assert(!test_exists("changed"));
}

HOST_TEST(slash, an_editor_is_offered_the_commands_and_replays_what_was_typed)
{
    command("fix", FIX);
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);

    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "/fix 7")), "end_turn");

    ASSERT_TEXT(model_heard(0, "user"), "Mend 7.");
    ASSERT_HAS(json_text(test_arena(), acp_updates(acp, "available_commands_update")),
               test_json("{'name':'fix','description':'Mends it','input':{'hint':'ISSUE'}}"));
    acp_load(acp, id);
    ASSERT_TEXT(acp_said(acp, "user_message_chunk"), "/fix 7");
}

HOST_TEST(slash, the_interactive_session_completes_a_command_and_steers_with_it)
{
    command("fix", FIX);
    MODEL_SCRIPT("[{'bash':'" SH_AWAIT("go") "'}, 'Mended']");
    tmux_open(80, 30);
    tmux_chat("troupe --mode auto");
    KEYS("work", "Enter");
    AWAIT_SCREEN("  running ");

    KEYS("/fi");
    AWAIT_SCREEN("/fix ISSUE          Mends it");
    KEYS("Tab", "9", "Enter");
    host_await("--all", "prompt", 2);
    test_write("go", "");

    ASSERT_HAS(AWAIT_SCREEN("Mended"), "> /fix 9");
    ASSERT_HAS(model_heard(1, "user"), "Mend 9.");
    tmux_leave();
}

HOST_TEST(slash, no_file_takes_the_name_of_one_of_troupes_own)
{
    const char *help = TROUPE_OK("chat", .input = "/help\n");
    ASSERT_HAS(help, "\n  /quit");
    for (const char *at = help; (at = strstr(at, "  /")); at++)
        command(arena_copy(test_arena(), at + 3, strcspn(at + 3, " ")), "Taken.");

    ASSERT_TEXT(TROUPE_OK("complete", "--", "run", "/"), "");
    ASSERT_HAS(TROUPE_OK("context"), "troupe has a /model of its own");
}

HOST_TEST(slash, a_hosted_agent_gets_the_line_as_it_is)
{
    command("fix", FIX);
    hosted_config("", "");

    ASSERT_TEXT(TROUPE_OK("run", "--agent", "mine", "--name", "it", "/fix 1"), "heard /fix 1\n");
    ASSERT_HAS(TROUPE_OK("chat", "-s", "it", .input = "/review\n"), "heard /review");
}
