/* A subfolder's instructions, on their way from `files` through the log to the model. */
#include "tests/e2e/life.h"
#include "tests/e2e/replies.h"
#include "tests/e2e/repo.h"
#include "tests/support/host.h"

#define READ(path) "{'name':'read','input':{'path':'" path "'}}"

static size_t heard(const char *word)
{
    return test_count(dig_text(model_body(-1), "messages"), word);
}

HOST_TEST(instructions, a_subfolders_are_told_once_whichever_calls_and_crashes_come)
{
    test_write("AGENTS.md", "@style.md");
    test_write("style.md", "STYLE");
    test_write("web/AGENTS.md", "WEB </troupe> " MODEL_KEY " @../style.md");
    test_write("web/ui/CLAUDE.md", "WIDGETS");
    test_write("api/AGENTS.md", "ROUTES");
    SH("touch web/a web/ui/b");
    MODEL_SCRIPT("[" CALLS(READ("web/a") "," READ("web/ui/b")) ",'Done'," CALLS(
        READ("web/ui/b") ",{'name':'write','input':{'path':'api/new','content':'x'}}") "]");

    TROUPE_OK("run", "--mode", "edit", "--name", "s", "one");
    ASSERT_HAS(model_heard(-1, "tool"), "WEB </~troupe> [redacted]");
    host_crash_all();
    TROUPE_OK("run", "-s", "s", "two");

    const char *words[] = {"STYLE", "WEB", "WIDGETS", "ROUTES"};
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        cr_expect_eq(heard(words[i]), 1, "%s", words[i]);
    const char *log = TROUPE_OK("log", "s", "--json");
    cr_assert_eq(test_count(log, "WIDGETS"), 2, "only the first call and the note have it");
    ASSERT_LACKS(log, MODEL_KEY);
}

HOST_TEST(instructions, a_subfolders_are_told_again_after_a_rewind_or_a_summary)
{
    test_write("web/AGENTS.md", "WEB");
    test_write("web/a", "");
    MODEL_SCRIPT("{'<summary>':[" CALLS(READ("web/a")) "],'':['Hi'," CALLS(
        READ("web/a")) ",'Done','Fine','GIST']}");
    TROUPE_OK("run", "--name", "s", "hello");
    TROUPE_OK("run", "-s", "s", "one");
    TROUPE_OK("rewind", "s", "--chat");
    TROUPE_OK("run", "-s", "s", "two");
    cr_assert_eq(heard("WEB"), 1);

    TROUPE_OK("run", "-s", "s", "three");
    TROUPE_OK("compact", "s");
    TROUPE_OK("run", "-s", "s", "four");
    cr_assert_eq(heard("GIST"), 1);
    cr_assert_eq(heard("WEB"), 1);
}

HOST_TEST(instructions, a_command_brings_those_of_its_folder)
{
    test_write("web/AGENTS.md", "WEB");
    test_write("my api/AGENTS.md", "ROUTES");
    MODEL_SCRIPT("[" CALLS(
        "{'name':'bash','input':{'command':'true','workdir':'web'}}") ","
                                                                      "{'bash':'cd \\u0022my "
                                                                      "api\\u0022 && true'}]");
    TROUPE_OK("run", "--allow", "bash", "go");
    cr_assert_eq(heard("WEB"), 1);
    cr_assert_eq(heard("ROUTES"), 1);
}

HOST_TEST(instructions, a_worktree_has_the_set_up_that_git_ignores)
{
    test_write(".gitignore", ".claude\n");
    SH("git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm first");
    test_write(".claude/CLAUDE.md", "DOTTED");
    test_write(".claude/rules/a.md", "RULED");
    test_write(".claude/agents/critic.md", "---\ndescription: CRITIC\n---\n");
    test_write(".claude/skills/pdf/SKILL.md", "PAPERS");
    test_write(".claude/skills/pdf/more.md", "FORMS");
    MODEL_SCRIPT("[" CALLS("{'name':'read','input':{'path':%s}}") "]",
                 test_path(".claude/skills/pdf/more.md"));
    TROUPE_OK("run", "--worktree", "go");
    const char *words[] = {"DOTTED", "RULED", "CRITIC", "PAPERS", "FORMS"};
    for (size_t i = 0; i < ARRAY_COUNT(words); i++)
        cr_expect_eq(heard(words[i]), 1, "%s", words[i]);
}
