/* A merge commits as the user's own git would, and says truly how far it got. */
#include "proto/base/text.h"
#include "tests/e2e/repo.h"

#include <sys/stat.h>

#define COMMIT "git add . && git commit -qm more --no-verify"

/* Kills the workspace actor, once. As a reboot would, `with` may kill its git too. */
#define CRASH(with) "if [ ! -e ~/crashed ]; then : > ~/crashed; kill -9 $(cat ~/actor) " with "; fi"

/* A session `job` that has run this command; it gives the worktree. */
static const char *start(const char *command)
{
    repo_name_user();
    repo_make("echo base | tee a mine > /dev/null");
    TROUPE_OK("run", "--worktree", "--name", "job", "--shell", command);
    test_write(test_outside("actor"), FORMAT("%d", host_pid("workspace")));
    return dig_text(host_show("job"), "cwd");
}

static void write_script(const char *path, const char *script)
{
    test_write(path, FORMAT("#!/bin/sh\n%s\n", script));
    chmod(test_path(path), 0755);
}

static void set_hook(const char *name, const char *script)
{
    write_script(FORMAT(".git/hooks/%s", name), script);
}

static const char *state_of(const char *folder)
{
    return SH("git status --porcelain --branch; git rev-parse HEAD; git branch -v; "
              "cksum $(git rev-parse --git-path index)",
              .cwd = folder);
}

static void assert_changes_nothing(const char *worktree, const char *reason)
{
    const char *files = repo_files();
    const char *here = state_of(".");
    const char *there = state_of(worktree);

    ASSERT_REFUSED(TROUPE("merge", "job"), reason);

    ASSERT_TEXT(repo_files(), files);
    ASSERT_TEXT(state_of("."), here);
    ASSERT_TEXT(state_of(worktree), there);
}

HOST_TEST(merge, each_hook_runs_once_in_gits_order_and_sees_what_is_committed)
{
    start("echo new > a");
    SH("echo b > b && " COMMIT " && echo staged > mine && git add mine");
    set_hook("pre-commit", "echo pre-commit $(git diff --cached --name-only) >> ~/ran");
    set_hook("pre-merge-commit",
             "echo pre-merge $(git diff --cached --name-only; cat a b) >> ~/ran");
    set_hook("prepare-commit-msg", "echo prepare $2 >> ~/ran");
    set_hook("commit-msg", "echo commit-msg >> ~/ran; printf '\\nChecked: yes\\n' >> \"$1\"");
    set_hook("post-commit", "echo post-commit >> ~/ran");
    set_hook("post-merge", "echo post-merge $(cat a) >> ~/ran");

    TROUPE_OK("merge", "job");

    ASSERT_TEXT(test_read(test_outside("ran")),
                "pre-commit a\nprepare message\ncommit-msg\npost-commit\n"
                "pre-merge a new b\nprepare merge\ncommit-msg\npost-merge new\n");
    cr_assert_eq(test_count(SH("git log"), "Checked: yes"), 2);
    ASSERT_TEXT(SH("git status --porcelain"), "M  mine\n");
}

HOST_TEST(merge, a_hook_that_fails_is_quoted_and_changes_nothing_and_no_verify_skips_it)
{
    const char *worktree = start("echo staged > a; git add a; echo new | tee a new");
    SH("echo b > b && " COMMIT);
    static const char *const hooks[] = {"pre-merge-commit", "commit-msg", "pre-commit"};
    for (size_t i = 0; i < ARRAY_COUNT(hooks); i++) {
        set_hook(hooks[i], "seq 9000; echo \"$(basename $0) says no\"; exit 1");
        assert_changes_nothing(worktree, FORMAT("9000\n%s says no", hooks[i]));
    }

    TROUPE_OK("merge", "job", "--no-verify");

    ASSERT_TEXT(SH("cat a b new"), "new\nb\nnew\n");
}

HOST_TEST(merge, a_relative_hooks_path_means_the_users_hooks_whose_words_have_no_key)
{
    start("echo new > a");
    write_script(".hooks/pre-commit", "echo found sk-made-up-0123456789abcdefghij; exit 1");
    SH("git config core.hooksPath .hooks");

    command_t *merge =
        TROUPE("merge", "job", .env = {"ANTHROPIC_API_KEY=sk-made-up-0123456789abcdefghij"});

    ASSERT_REFUSED(merge, "found [redacted]");
}

HOST_TEST(merge, its_commits_are_signed_and_filtered_and_its_files_have_the_clients_umask)
{
    const char *worktree = start("echo quiet > new.up");
    write_script(test_outside("gpg"), "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; "
                                      "echo '-----BEGIN PGP SIGNATURE-----'");
    SH("echo b > b && " COMMIT
       " && git config commit.gpgSign true && git config gpg.program false &&"
       "git config filter.up.clean 'tr a-z A-Z' && echo '*.up filter=up' > .git/info/attributes");
    assert_changes_nothing(worktree, "failed to sign");
    SH("git config gpg.program ~/gpg");

    SH("umask 077; " TROUPE_PROGRAM " merge job");
    SH("umask 007; " TROUPE_PROGRAM " run --worktree --name other --shell true");

    cr_assert_eq(test_count(SH("git log --format=raw"), "gpgsig"), 2);
    ASSERT_TEXT(SH("git show main:new.up; stat -c %a new.up"), "QUIET\n600\n");
    ASSERT_TEXT(SH("stat -c %a a", .cwd = dig_text(host_show("other"), "cwd")), "660\n");
}

HOST_TEST(merge, it_keeps_to_the_users_rule_on_fast_forwards)
{
    const char *worktree = start("echo new > a");
    SH("git config merge.ff no");
    TROUPE_OK("merge", "job");
    ASSERT_TEXT(SH("git rev-list --count --merges main"), "1\n");

    SH("git config merge.ff only");
    repo_turn("job", "echo newer > a");
    assert_changes_nothing(worktree, "git rebase main");
    repo_turn("job", COMMIT " && git rebase -q main");
    TROUPE_OK("merge", "job");
    ASSERT_TEXT(SH("cat a; git rev-list --count --merges main"), "newer\n1\n");
}

HOST_TEST(merge, it_moves_no_branch_that_the_model_has_checked_out)
{
    const char *worktree = start("git switch -qc feature; echo 1 > one; " COMMIT "; echo 2 > two");
    const char *feature = SH("git rev-parse feature");
    set_hook("pre-commit", "exit 1");
    assert_changes_nothing(worktree, "could not be committed");

    TROUPE_OK("merge", "job", "--no-verify");
    repo_turn("job", "git switch -q --detach; echo 3 > three");
    TROUPE_OK("merge", "job", "--no-verify");

    ASSERT_TEXT(SH("cat one two three"), "1\n2\n3\n");
    ASSERT_TEXT(SH("git rev-parse feature"), feature);
    ASSERT_TEXT(SH("git status -sb", .cwd = worktree), "## troupe/job\n");
}

HOST_TEST(merge, it_neither_brings_the_commits_of_another_branch_nor_drops_the_sessions)
{
    const char *worktree = start("true");
    SH("git switch -qc release && echo r > r && " COMMIT " && git switch -q main");

    repo_turn("job", "git switch -q release; echo 1 > one");
    assert_changes_nothing(worktree, "is on release");
    repo_turn("job", "git switch -q troupe/job; " COMMIT "; git switch -q --detach main");
    assert_changes_nothing(worktree, "is on a detached HEAD");
}

HOST_TEST(merge, it_is_refused_while_a_task_runs)
{
    const char *worktree = start("echo new > a");
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'command':'sleep 99','background':true}}]}]");
    TROUPE_OK("run", "-s", "job", "--mode", "auto", "go");

    assert_changes_nothing(worktree, "task");

    TROUPE_OK("stop", "job", "--tasks");
    EVENTUALLY(TROUPE("merge", "job")->exit == 0);
}

HOST_TEST(merge, a_crash_in_a_hook_that_edits_files_makes_no_second_commit)
{
    start("echo new > a");
    set_hook("pre-commit", "echo x >> report; " CRASH(""));

    ASSERT_HAS(TROUPE_OK("merge", "job"), "Merged");

    ASSERT_TEXT(SH("git rev-list --count main; cat a"), "2\nnew\n");
}

HOST_TEST(merge, a_reboot_after_the_branch_has_moved_is_a_success)
{
    start("echo new > a");
    set_hook("post-merge", ": > .git/index.lock; " CRASH("$PPID"));

    ASSERT_HAS(TROUPE_OK("merge", "job"), "Merged");
}

HOST_TEST(merge, one_that_has_landed_is_a_success_though_its_environment_is_lost)
{
    start("echo new > a");
    set_hook("post-merge", "rm \"$TROUPE_HOME\"/vault/*; " CRASH(""));

    ASSERT_HAS(TROUPE_OK("merge", "job"), "Merged");
}

HOST_TEST(merge, one_that_is_cut_and_loses_its_environment_is_told_and_the_next_completes)
{
    start("echo new | tee a b y.slow z");
    write_script(test_outside("smudge"),
                 "[ -e ~/crashed ] || rm \"$TROUPE_HOME\"/vault/*; " CRASH("$(cat ~/git)") "; cat");
    SH("git config filter.slow.smudge ~/smudge; echo '*.slow filter=slow' > .git/info/attributes");

    command_t *cut = TROUPE("merge", "job", .env = {repo_path_with("echo $$ > ~/git")});

    ASSERT_REFUSED(cut, "is lost");
    ASSERT_HAS(cut->err, "some of them may be merged");
    ASSERT_TEXT(test_read("b"), "new\n");
    ASSERT_REFUSED(TROUPE("merge", "job"), ".git/index.lock exists");
    SH("rm .git/index.lock");
    TROUPE_OK("merge", "job");
    ASSERT_TEXT(SH("cat a b y.slow z; git status --porcelain; git rev-list --count main"),
                "new\nnew\nnew\nnew\n2\n");
}

HOST_TEST(merge, a_reboot_while_git_writes_the_checkout_is_told_and_the_next_merge_completes)
{
    start("echo new | tee a b y.slow z");
    write_script(test_outside("smudge"), CRASH("$(cat ~/git)") "; cat");
    SH("git config filter.slow.smudge ~/smudge; echo '*.slow filter=slow' > .git/info/attributes");

    command_t *cut = TROUPE("merge", "job", .env = {repo_path_with("echo $$ > ~/git")});

    ASSERT_REFUSED(cut, ".git/index.lock exists");
    ASSERT_HAS(cut->err, "some of them may be merged");
    ASSERT_LACKS(cut->err, "nothing was merged");
    ASSERT_TEXT(test_read("b"), "new\n");
    ASSERT_REFUSED(TROUPE("rm", "job"), "not merged");
    SH("rm .git/index.lock; : > y.slow; echo mine > z");
    ASSERT_REFUSED(TROUPE("merge", "job"), "in the way");
    ASSERT_TEXT(SH("cat z; rm z"), "mine\n");
    TROUPE_OK("merge", "job");
    ASSERT_TEXT(SH("cat a b y.slow z; git status --porcelain; git rev-list --count main"),
                "new\nnew\nnew\nnew\n2\n");
}

HOST_TEST(merge, a_repository_that_has_moved_is_named_and_rm_loses_nothing)
{
    const char *worktree = start("echo new > a");

    SH("mv .git ~/moved");
    ASSERT_REFUSED(TROUPE("merge", "job"), "no longer at");
    ASSERT_REFUSED(TROUPE("rm", "job"), "no longer at");
    repo_make("true");
    ASSERT_REFUSED(TROUPE("merge", "job"), "no longer a worktree");
    ASSERT_REFUSED(TROUPE("rm", "job"), "no longer a worktree");

    ASSERT_TEXT(SH("cat a", .cwd = worktree), "new\n");
    SH("rm -rf .git; mv ~/moved .git");
    TROUPE_OK("merge", "job");
}
