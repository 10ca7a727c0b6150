/* Which files of instructions are found, and what their imports reach. */
#include "proto/base/text.h"
#include "store/project/instructions.h"
#include "store/project/path_globs.h"
#include "store/project/trust.h"
#include "tests/support/support.h"

#include <sys/stat.h>

TestSuite(briefing, .timeout = 60);

static survey_t survey;
static settings_t settings;
static const char *worktree;

static void user_write(const char *name, const char *text)
{
    test_write(test_outside(ARENA_CONCAT(test_arena(), "user/", name)), text);
}

static survey_t *fresh_survey(void)
{
    static home_t home;
    static const char *env[2];
    arena_t *arena = test_arena();
    home = (home_t){test_outside("troupe"), test_outside("troupe/config.json"), "/"};
    env[0] = ARENA_CONCAT(arena, "HOME=", test_outside("user"));
    env[1] = ARENA_CONCAT(arena, "TROUPE_HOME=", home.folder);
    session_t session = {.id = "s",
                         .cwd = worktree ? worktree : test_path(""),
                         .root = test_path(""),
                         .worktree.folder = worktree};
    survey = survey_of_session(arena, &home, &session, &settings,
                               &(str_list_t){env, .count = ARRAY_COUNT(env)});
    return &survey;
}

/* The words that follow a § in these files. */
static const char *marks(instruction_list_t files)
{
    str_list_t words = {0};
    LIST_EACH (file, &files)
        for (const char *at = file->text; (at = strstr(at, "§"));) {
            at += strlen("§");
            *LIST_PUSH(test_arena(), &words) = arena_copy(test_arena(), at, strcspn(at, " \n"));
        }
    return str_list_join(&words, " ", test_arena());
}

static const char *at_start(void)
{
    return marks(instructions_find(fresh_survey()).files);
}

static const char *for_work_on(const char *name)
{
    return marks(instructions_find_for(fresh_survey(), test_path(name), &(str_list_t){0}, MIB));
}

static const char *left_out(standing_t standing)
{
    str_list_t names = {0};
    LIST_EACH (finding, &survey.findings)
        if (finding->standing == standing && finding->reason)
            *LIST_PUSH(test_arena(), &names) = finding->name;
    return str_list_join(&names, " ", test_arena());
}

static void trust(scope_t scope)
{
    err_t err;
    cr_assert_eq(trust_give(&survey, scope, &err), 0, "%s", err.text);
}

Test(briefing, the_users_own_file_is_the_first_of_its_kind_and_comes_before_the_projects)
{
    test_write("CLAUDE.local.md", "§local");
    test_write(".claude/rules/web/css.md", "\uFEFF---\r\ndescription: §not\r\n---\r\n§rule");
    test_write(".claude/CLAUDE.md", "§dot");
    test_write("AGENTS.md", "§top");
    test_write("CLAUDE.md", "§not");
    user_write(".codex/AGENTS.md", "§codex");
    user_write(".claude/CLAUDE.md", "\n");
    ASSERT_TEXT(at_start(), "codex top dot rule local");
    user_write(".claude/CLAUDE.md", "§claude");
    user_write(".claude/rules/mine.md", "§mine");
    ASSERT_TEXT(at_start(), "claude mine top dot rule local");
    test_write(test_outside("troupe/AGENTS.md"), "§own");
    ASSERT_TEXT(at_start(), "own mine top dot rule local");
    ASSERT_TEXT(left_out(STANDING_SKIPPED), "CLAUDE.md AGENTS.md CLAUDE.md");
}

Test(briefing, imports_come_once_from_a_few_hops_and_other_words_are_left_alone)
{
    test_write("AGENTS.md", "§top (@docs/1.md), @link.md. me@x.md @types/node @docs `@x.md` "
                            "@gone.md @my\\ notes.md#part @logo.png");
    test_write("docs/1.md", "§1 @2.md @../AGENTS.md");
    test_write("docs/2.md", "§2 @3.md");
    test_write("docs/3.md", "§3 @4.md");
    test_write("docs/4.md", "§4 @5.md");
    test_write("docs/5.md", "§5");
    test_write("my notes.md", "§notes");
    test_write("x.md", "§not");
    test_write("logo.png", "\1\2§not");
    cr_assert_eq(symlink("docs/1.md", test_path("link.md")), 0);
    ASSERT_TEXT(at_start(), "top 1 notes 2 3 4");
    ASSERT_TEXT(left_out(STANDING_SKIPPED), "gone.md logo.png docs/5.md");
}

Test(briefing, trust_admits_imports_from_outside_but_never_what_read_would_not_give)
{
    const char *top =
        "§top @~/a.md @link.md @.env @plans.md @fifo @~/.ssh/id_rsa @../troupe/own.md";
    test_write("AGENTS.md", top);
    user_write("a.md", "§a @b.md @denied.md");
    user_write("b.md", "§b");
    user_write("c.md", "§c");
    user_write("denied.md", "§not");
    user_write(".ssh/id_rsa", "§not");
    test_write(test_outside("troupe/own.md"), "§not");
    test_write(".env", "§not");
    test_write("plans.md", "§not");
    cr_assert_eq(mkfifo(test_path("fifo"), 0600), 0);
    cr_assert_eq(symlink(test_outside("user/c.md"), test_path("link.md")), 0);
    *LIST_PUSH(test_arena(), &settings.rules.ask) = "read(plans.md)";
    *LIST_PUSH(test_arena(), &settings.rules.deny) = "read(~/denied.md)";
    ASSERT_TEXT(at_start(), "top");
    ASSERT_TEXT(left_out(STANDING_UNTRUSTED), "a.md c.md b.md");
    trust(SCOPE_PROJECT);
    ASSERT_TEXT(at_start(), "top a c b");

    user_write("d.md", "§d");
    test_write("AGENTS.md", ARENA_CONCAT(test_arena(), top, " @~/d.md"));
    ASSERT_TEXT(at_start(), "top");
}

Test(briefing, the_users_file_imports_its_neighbours_freely_and_others_with_the_users_trust)
{
    user_write(".claude/CLAUDE.md", "§claude @near.md @~/far.md");
    user_write(".claude/near.md", "§near");
    user_write("far.md", "§far");
    ASSERT_TEXT(at_start(), "claude near");
    trust(SCOPE_USER);
    ASSERT_TEXT(at_start(), "claude near far");
}

Test(briefing, a_worktree_has_the_local_file_of_its_checkout_with_its_own_copies_of_the_imports)
{
    worktree = test_outside("troupe/worktrees/s");
    test_write(ARENA_CONCAT(test_arena(), worktree, "/style.md"), "§copy");
    test_write("style.md", "§not");
    test_write("ignored.md", "§ignored");
    test_write("CLAUDE.local.md", "§local @style.md @ignored.md");
    ASSERT_TEXT(at_start(), "local copy ignored");
}

Test(briefing, subfolders_and_rules_with_paths_wait_for_work_there)
{
    test_write("AGENTS.md", "§top");
    test_write(".claude/rules/a.md", "---\npaths: src/**/*.{ts,tsx}, *.css\n---\n§a");
    test_write(".claude/rules/b.md", "---\npaths:\n  - **/*.sql\n  - \"db/\"\n---\n§b");
    test_write("web/AGENTS.md", "§web @~/far.md");
    test_write("web/ui/CLAUDE.md", "§ui");
    test_write("web/.claude/rules/c.md", "---\npaths: [ui/*.js]\n---\n§c");
    test_write("web/node_modules/x/AGENTS.md", "§not");
    test_write("private/AGENTS.md", "§not");
    user_write("far.md", "§far");
    *LIST_PUSH(test_arena(), &settings.rules.deny) = "read(private/**)";
    ASSERT_TEXT(at_start(), "top");
    instructions_find_below(&survey);
    ASSERT_TEXT(left_out(STANDING_LOADED), ".claude/rules/a.md .claude/rules/b.md web/AGENTS.md "
                                           "web/ui/CLAUDE.md web/.claude/rules/c.md");
    trust(SCOPE_PROJECT);

    ASSERT_TEXT(for_work_on("a.ts"), "");
    ASSERT_TEXT(for_work_on("src/a.tsx"), "a");
    ASSERT_TEXT(for_work_on("x/y.sql"), "b");
    ASSERT_TEXT(for_work_on("db/x"), "b");
    ASSERT_TEXT(for_work_on("web"), "web far");
    ASSERT_TEXT(for_work_on("web/ui/new.js"), "web far c ui");
    ASSERT_TEXT(for_work_on("web/ui/CLAUDE.md"), "web far");
    ASSERT_TEXT(for_work_on("web/node_modules/x/a.js"), "web far");
    ASSERT_TEXT(for_work_on("private/new"), "");
}

Test(briefing, paths_match_as_in_a_gitignore)
{
    static const struct {
        const char *patterns, *path;
        bool matches;
    } cases[] = {
        {"src/*.c", "src/a.c", true},
        {"src/*.c", "src/x/a.c", false},
        {"src/*.c", "x/src/a.c", false},
        {"./src/**", "src/x/a.c", true},
        {"/a.c", "x/a.c", false},
        {"a.c", "x/a.c", true},
        {"**/x/**/y", "x/x/z/y/a", true},
        {"{a,b/{c,d}}/*", "b/d/e", true},
        {"*.c, !old/**", "old/a.c", false},
        {"*.h, *.c", "a.c", true},
        {"{*.c", "a.c", false},
        {",", "a.c", false},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        cr_expect_eq(path_globs_match(test_arena(), cases[i].patterns, cases[i].path),
                     cases[i].matches, "%s on %s", cases[i].patterns, cases[i].path);
}

Test(briefing, the_file_beside_the_config_imports_the_notes_there_and_nothing_else)
{
    test_write(test_outside("troupe/AGENTS.md"), "§own @style.md @config.json @denied.md");
    test_write(test_outside("troupe/style.md"), "§style");
    test_write(test_outside("troupe/config.json"), "§not");
    test_write(test_outside("troupe/denied.md"), "§not");
    *LIST_PUSH(test_arena(), &settings.rules.deny) = "read(**/denied.md)";
    ASSERT_TEXT(at_start(), "own style");
}

Test(briefing, a_repository_at_home_does_not_give_a_download_the_users_files)
{
    user_write("AGENTS.md", "§home @notes/habits.md");
    user_write("notes/habits.md", "§habits");
    user_write("notes/diary.md", "§not");
    user_write("tax.txt", "§not");
    user_write("kit/AGENTS.md", "§kit @style.md @../tax.txt");
    user_write("kit/style.md", "§style");
    user_write("kit/.claude/other", "");
    cr_assert_eq(symlink("../../notes", test_outside("user/kit/.claude/rules")), 0);
    cr_assert_eq(symlink("../tax.txt", test_outside("user/kit/CLAUDE.local.md")), 0);
    policy_t *policy = &fresh_survey()->policy;
    policy->top = policy->root = test_outside("user");
    policy->workspace = test_outside("user/kit");
    ASSERT_TEXT(marks(instructions_find(&survey).files), "home habits kit style");
    ASSERT_TEXT(left_out(STANDING_UNTRUSTED), "tax.txt");
}
