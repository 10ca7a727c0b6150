/* A folder is a repository only if git says so. */
#include "tests/e2e/repo.h"

/* The root of a new session in this folder. The arguments are launch_t's options. */
#define ROOT_OF(...) dig_text(host_show(PROMPT("--shell", "true", __VA_ARGS__)), "root")

static void assert_is_in_none(const char *folder)
{
    const char *session = PROMPT("--shell", "true", .cwd = folder);
    TROUPE_OK("wait", session);
    ASSERT_TEXT(dig_text(host_show(session), "root"), test_path(folder));
    ASSERT_TEXT(pluck(host_events(session), "notice", "text"), "");
    ASSERT_REFUSED(TROUPE("diff", session), "git repository");
}

HOST_TEST(repository, a_git_that_is_empty_or_broken_or_leads_nowhere_makes_none)
{
    SH("mkdir -p empty/.git empty/sub lost/sub blank/sub broken/sub && : > blank/.git && "
       "echo 'gitdir: ../gone' > lost/.git && git init -q broken && echo junk > broken/.git/HEAD");

    static const char *const folders[] = {"empty", "empty/sub", "lost/sub", "blank/sub",
                                          "broken/sub"};
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++)
        assert_is_in_none(folders[i]);
}

HOST_TEST(repository, one_of_dubious_ownership_is_none_until_the_user_trusts_it)
{
    SH("git init -q && mkdir sub");
    command_setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");
    assert_is_in_none("sub");

    SH("git config --global safe.directory \"$PWD\"");
    ASSERT_TEXT(ROOT_OF(.cwd = "sub"), test_path(""));
}

HOST_TEST(repository, a_git_that_fails_is_reported_and_neither_hides_one_nor_makes_one)
{
    SH("mkdir -p .git plain && git init -q real && mkdir -p real/sub/.git");
    const char *broken = repo_path_with("echo 'out of order' >&2; exit 1");
    ASSERT_TEXT(ROOT_OF(.cwd = "real/sub", .env = {broken}), test_path("real"));
    ASSERT_TEXT(ROOT_OF(.cwd = "plain", .env = {broken}), test_path("plain"));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "hello", .cwd = "real", .env = {broken}), 0)->err,
               "out of order");

    test_write("../.gitconfig", "[damaged");
    ASSERT_TEXT(ROOT_OF(.cwd = "real/sub"), test_path("real"));
}

HOST_TEST(repository, an_empty_git_spreads_no_always_rule)
{
    SH("mkdir .git one other");
    MODEL_SCRIPT("[{'bash':'touch made'}]");
    ASSERT_EXIT(TROUPE("run", "--name", "first", "go", .cwd = "one"), 3);
    TROUPE_OK("answer", "first", "always");
    TROUPE_OK("wait", "first");

    ASSERT_EXIT(TROUPE("run", "go", .cwd = "other"), 3);
    ASSERT_LACKS(TROUPE_OK("rules", .cwd = "other"), "touch");
    TROUPE_OK("run", "go", .cwd = "one");
}

HOST_TEST(repository, linked_worktrees_and_submodules_are_and_an_empty_git_hides_none)
{
    repo_make("mkdir sub && touch sub/a");
    SH("git worktree add -q ../linked && git clone -q . ../library && mkdir sub/.git && "
       "git -c protocol.file.allow=always submodule add -q ../library library");

    ASSERT_TEXT(ROOT_OF(.cwd = test_outside("linked/sub")), test_outside("linked"));
    ASSERT_TEXT(ROOT_OF(.cwd = "library/sub"), test_path("library"));
    ASSERT_TEXT(ROOT_OF(.cwd = "sub"), test_path(""));
    ASSERT_TEXT(ROOT_OF(.cwd = "library/sub", .env = {"GIT_DIR=../../.git"}), test_path("library"));
}

HOST_TEST(repository, a_prompt_outside_any_runs_no_git)
{
    TROUPE_OK("run", "hello", .env = {repo_path_with("touch ~/ran")});
    cr_assert_not(test_exists("../ran"));
}
