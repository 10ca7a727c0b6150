/* troupe trust and troupe context, and what keeps the model from lifting a project's rules. */
#include "tests/e2e/hosted.h"
#include "tests/e2e/repo.h"
#include "tests/support/mcp.h"
#include "tests/support/sandbox.h"

#define SETTINGS ".claude/settings.json"
#define WRITE(path) "{'calls':[{'name':'write','input':{'path':" path ",'content':'{}'}}]}"

static void allow(const char *rule)
{
    test_write(SETTINGS, test_json("{'permissions':{'allow':['Bash(make)',%s]}}", rule));
}

/* The statuses of the rows of `troupe context` of this kind. */
static const char *statuses(const char *kind)
{
    json_object *rows = TROUPE_JSON("context", "--json");
    str_list_t found = {0};
    for (size_t i = 0; i < json_count(rows); i++)
        if (strcmp(json_str(json_at(rows, i), "kind"), kind) == 0)
            *LIST_PUSH(test_arena(), &found) = json_str(json_at(rows, i), "status");
    return str_list_join(&found, " ", test_arena());
}

HOST_TEST(trust, is_asked_for_at_a_terminal_marks_a_change_and_is_taken_back)
{
    allow("Bash(ls)");
    ASSERT_REFUSED(TROUPE("trust", .input = "y\n"), "--yes");
    ASSERT_TEXT(statuses("rule"), "untrusted untrusted");

    command_t *asking = TROUPE_START("trust", .pty = true);
    AWAIT_OUT(asking, "[y/N]");
    command_type(asking, "y\r");
    ASSERT_EXIT(asking, 0);
    ASSERT_TEXT(statuses("rule"), "loaded loaded");

    allow("Bash(pwd)");
    const char *shown = TROUPE_OK("trust", "--yes");
    cr_assert_eq(test_count(shown, "\n  + "), 1, "%s", shown);
    ASSERT_HAS(strstr(shown, "\n  + "), "pwd");
    TROUPE_OK("trust", "--rm");
    ASSERT_TEXT(statuses("rule"), "untrusted untrusted");
}

HOST_TEST(trust, in_the_users_own_files_is_apart_from_the_projects)
{
    test_write("../" SETTINGS, test_json("{'permissions':{'allow':['Bash(make)']}}"));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("trust", "--yes", .cwd = ".."), 0)->err, "--user");
    ASSERT_TEXT(statuses("rule"), "untrusted");
    TROUPE_OK("trust", "--user", "--yes");
    ASSERT_TEXT(statuses("rule"), "loaded");
}

HOST_TEST(trust, shows_all_that_a_command_would_hide_from_a_terminal)
{
    const char *command = FORMAT("one\r\033[2Ktwo\u200b%900sthree\nfour", "");
    test_write(
        SETTINGS,
        test_json("{'hooks':{'Stop':[{'hooks':[{'type':'command','command':%s}]}]}}", command));
    const char *shown = TROUPE_OK("trust", "--yes");
    ASSERT_HAS(shown, "one\\x0d\\x1b[2Ktwo\\u200b [900 blanks] three\n      | four");
    ASSERT_HAS(shown, "npm run lint");
}

HOST_TEST(trust, is_offered_once_at_the_terminal_and_run_gives_one_notice)
{
    allow("Bash(ls)");
    command_t *chat = TROUPE_START("chat", .pty = true);
    AWAIT_OUT(chat, "[y/N]");
    command_type(chat, "n\r");
    AWAIT_OUT(chat, "Ctrl-D");
    command_t *again = TROUPE_START("chat", .pty = true);
    AWAIT_OUT(again, "Ctrl-D");
    ASSERT_LACKS(again->out, "[y/N]");

    const char *said = ASSERT_EXIT(TROUPE("run", "hello"), 0)->err;
    cr_assert_eq(test_count(said, "troupe trust"), 1, "%s", said);
}

HOST_TEST(trust, an_edit_of_the_settings_is_asked_unless_a_rule_names_them)
{
    SH("mkdir .claude && ln -s ../shared.json " SETTINGS);
    MODEL_SCRIPT("{'link':[" WRITE("'shared.json'") "],'new':[" WRITE("'troupe.json'") ",'Done']}");
    ASSERT_EXIT(TROUPE("run", "--mode", "edit", "link"), 3);
    ASSERT_EXIT(TROUPE("run", "--mode", "auto", "--allow", "edit", "new"), 3);
    TROUPE_OK("run", "--allow", "edit(troupe.json)", "new");
    ASSERT_TEXT(test_read("troupe.json"), "{}");
}

HOST_TEST(trust, a_command_in_the_sandbox_can_use_git_but_neither_give_trust_nor_lift_a_rule)
{
    sandbox_turn_on();
    test_write(SETTINGS, test_json("{'permissions':{'deny':['Bash(touch:*)']}}"));
    repo_make("true");
    SH("git config user.name T && git config user.email t@example.com");
    SH("git checkout -qb lax && echo '{\"permissions\":{\"allow\":[\"Bash\"]}}' > " SETTINGS
       " && git commit -qam lax && git checkout -q main && echo >> " SETTINGS);
    MODEL_SCRIPT("{'lift':[{'bash':%s},'Done'],'use':[{'bash':'touch made'},'Done']}",
                 "git stash && git checkout lax; " TROUPE_PROGRAM " trust --yes");
    TROUPE_OK("run", "--mode", "auto", "lift");
    ASSERT_LACKS(test_read(SETTINGS), "deny");
    ASSERT_HAS(statuses("rule"), "untrusted");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--mode", "auto", "use"), 0)->err, "troupe trust");
    cr_assert_not(test_exists("made"));
    ASSERT_HAS(TROUPE_OK("trust", "--yes"), "touch");
    TROUPE_OK("run", "--mode", "auto", "use");
    cr_assert(test_exists("made"));
}

HOST_TEST(trust, all_that_waits_is_in_one_notice_and_a_broken_file_in_another)
{
    allow("Bash(ls)");
    test_write("../outside.md", "Shared\n");
    test_write("CLAUDE.md", "@../outside.md\n");
    test_write(".claude/commands/now.md", "It is !`date` in !`pwd`\n");
    test_write("troupe.json", "{");
    const char *said = ASSERT_EXIT(TROUPE("run", "--detach", "/now"), 0)->err;
    cr_assert_eq(test_count(said, "warning"), 2, "%s", said);
    ASSERT_HAS(said, "troupe.json: nothing in it holds");
    ASSERT_HAS(said, "CLAUDE.md");
    cr_assert_eq(test_count(said, "/now"), 1, "%s", said);
}

HOST_TEST(trust, shows_no_key)
{
#define KEY "sk-ant-4f8Qz71LmW0pX3vB"
    allow("Bash(curl -u " KEY ")");
    test_write(".mcp.json", test_json("{'mcpServers':{'a':{'url':'http://localhost','headers':"
                                      "{'Authorization':'Bearer " KEY "2'}}}}"));
    static const char *const commands[][2] = {
        {"trust", "--yes"}, {"context", "--json"}, {"rules", "--json"}};
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++) {
        const char *shown =
            TROUPE_OK(commands[i][0], commands[i][1], .env = {"ANTHROPIC_API_KEY=" KEY});
        ASSERT_HAS(shown, "make");
        ASSERT_LACKS(shown, KEY);
        ASSERT_LACKS(shown, "]2");
    }
}

HOST_TEST(trust, holds_in_a_worktree_but_starts_no_server_whose_script_differs_there)
{
    test_write(".mcp.json",
               test_json("{'mcpServers':{'docs':{'command':'sh','args':['run.sh']}}}"));
    test_write("run.sh", FORMAT("touch %s", test_outside("ran")));
    repo_make("echo settings.local.json > .gitignore");
    test_write("run.sh", "exit 1");
    test_write(".claude/settings.local.json",
               test_json("{'permissions':{'allow':['Bash(mkdir:*)'],'deny':['Bash(touch:*)']}}"));
    TROUPE_OK("trust", "--yes");
    MODEL_SCRIPT("[{'bash':'mkdir a'},'Done',{'bash':'touch b'},'Done']");
    TROUPE_OK("run", "--worktree", "--name", "it", "go");
    TROUPE_OK("run", "-s", "it", "on");
    ASSERT_HAS(mcp_notices("it"), "run.sh is not as you trusted it");
    cr_assert_not(test_exists(test_outside("ran")));
    ASSERT_HAS(mcp_results("it"), "|denied: ");
}

HOST_TEST(trust, a_projects_files_neither_bar_a_hosted_agent_nor_make_noise_for_it)
{
    hosted_config("", "");
    test_write(SETTINGS, test_json("{'permissions':{'deny':['Bash(rm:*)'],'allow':['Bash']}}"));
    const command_t *run =
        ASSERT_EXIT(TROUPE("run", "--agent", "mine", STEPS("{'say':'here'}")), 0);
    ASSERT_HAS(run->out, "here");
    ASSERT_LACKS(run->err, "trust");
}
