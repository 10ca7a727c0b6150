/* G35: nothing that exists only in a worktree is deleted unasked. */
#include "proto/base/text.h"
#include "tests/e2e/life.h"
#include "tests/e2e/repo.h"

#define COMMIT "git add . && git commit -qm more"
#define FILL "git submodule -q update --init && "

/* A repository with a submodule `lib`, which ignores `data/`, and whose config hides what it can.
 */
static void make_project(void)
{
    SH("git config --global user.name T; git config --global user.email t@example.invalid; "
       "git config --global protocol.file.allow always; "
       "git config --global status.showUntrackedFiles no; "
       "git init -q ~/lib && cd ~/lib && echo lib > l && echo '*.o' > .gitignore && " COMMIT);
    repo_make("mkdir src && echo base | tee a src/b && echo data/ > .gitignore && "
              "git submodule -q add ~/lib lib && git config submodule.lib.ignore all");
}

typedef struct {
    const char *command;
    const char *reason;
} case_t;

static void assert_merge_and_rm_refuse(const case_t *cases, size_t count)
{
    make_project();
    const char *head = SH("git rev-parse main");
    for (size_t i = 0; i < count; i++) {
        const char *name = FORMAT("job%zu", i);
        repo_worktree(name, cases[i].command);

        ASSERT_REFUSED(TROUPE("merge", name), cases[i].reason);
        ASSERT_REFUSED(TROUPE("rm", name), cases[i].reason);
    }
    ASSERT_TEXT(SH("git rev-parse main"), head);
}

HOST_TEST(removal, merge_and_rm_name_a_repository_made_in_the_worktree)
{
    static const case_t cases[] = {
        {"git init -q new; echo x > new/x", "/new is a git repository"},
        {"git init -q a1/new; cd a1/new; echo x > x; " COMMIT, "/a1/new is a git repository"},
        {"git clone -q ~/lib new; " COMMIT, "/new is a git repository"},
        {"git clone -q ~/lib new; " COMMIT "; rm -rf new/.git", "/new has files"},
        {"cd src; git init -q; " COMMIT, "/src is a git repository"},
    };
    assert_merge_and_rm_refuse(cases, ARRAY_COUNT(cases));
}

HOST_TEST(removal, merge_and_rm_name_a_submodule_with_work_below_it)
{
    static const case_t cases[] = {
        {"git submodule -q deinit lib; echo x > lib/.x", "/lib has files"},
        {FILL "echo x > lib/x", "/lib has changes"},
        {FILL "cd lib; git update-index --assume-unchanged l; echo x > l", "/lib has changes"},
        {FILL "(cd lib; echo x > x; " COMMIT "); " COMMIT, "/lib has commits"},
        {FILL "cd lib; echo x > l; git stash -q", "/lib has commits"},
        {FILL "(cd lib; echo x > x; " COMMIT "); git submodule -q update", "/lib has commits"},
        {FILL "(cd lib; echo x > x; " COMMIT "); git submodule -q deinit -f lib",
         "/lib has commits"},
    };
    assert_merge_and_rm_refuse(cases, ARRAY_COUNT(cases));
}

HOST_TEST(removal, merge_and_rm_name_what_git_has_under_way)
{
    static const case_t cases[] = {
        {"echo x > a; " COMMIT "; git rebase -qx false main; true", "`git rebase` is under way"},
        {"echo x > a; git stash -q; echo y > a; " COMMIT "; git stash pop; true", "has conflicts"},
    };
    assert_merge_and_rm_refuse(cases, ARRAY_COUNT(cases));
}

HOST_TEST(removal, the_ways_out_that_they_name_work)
{
    make_project();
    repo_worktree("job",
                  "git clone -q ~/lib new; " FILL "(cd lib; echo x > x; " COMMIT "); " COMMIT);

    repo_turn("job", "mv new/.git ~/away; git rm -q --cached new; "
                     "git -C lib push -q origin HEAD:refs/heads/fix");
    TROUPE_OK("merge", "job");
    ASSERT_LACKS(ASSERT_EXIT(TROUPE("rm", "job"), 0)->err, "trash");

    ASSERT_TEXT(SH(FILL "git submodule -q update --checkout; cat new/l lib/x"), "lib\nx\n");
    life_await_purge();
    ASSERT_TEXT(SH("cd \"$TROUPE_HOME\"; find trash worktrees"), "trash\nworktrees\n");
}

HOST_TEST(removal, changes_that_status_hides_stop_rm_and_come_home)
{
    make_project();
    repo_worktree("assumed", "git update-index --assume-unchanged a; echo assumed > a");
    repo_worktree("skipped", "git update-index --skip-worktree src/b; echo skipped > src/b");
    repo_worktree("sparse", "git sparse-checkout set none; mkdir out; echo sparse > out/c");
    static const char *const names[] = {"assumed", "skipped", "sparse"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        ASSERT_REFUSED(TROUPE("rm", names[i]), "not merged");
        TROUPE_OK("merge", names[i]);
        TROUPE_OK("rm", names[i]);
    }
    ASSERT_TEXT(SH("cat a src/b out/c"), "assumed\nskipped\nsparse\n");
}

HOST_TEST(removal, commits_on_no_branch_or_in_an_ignored_repository_stop_rm)
{
    make_project();
    repo_worktree("job",
                  "git switch -q --detach; echo x > x; " COMMIT "; git rev-parse HEAD > ~/id");
    ASSERT_REFUSED(TROUPE("rm", "job"), "on no branch");
    repo_turn("job", "git switch -q troupe/job");
    ASSERT_REFUSED(TROUPE("rm", "job"), "on no branch");
    SH("git branch kept $(cat ~/id)");

    repo_turn("job", "git clone -q ~/lib data/clone; cd data/clone; echo x > x; " COMMIT);
    ASSERT_REFUSED(TROUPE("rm", "job"), "/data/clone has commits");
    repo_turn("job", "git -C data/clone push -q origin HEAD:refs/heads/fix");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("rm", "job"), 0)->err, "/trash/");
}

HOST_TEST(removal, a_tag_vouches_for_a_commit_only_in_a_repository_that_has_made_none)
{
    make_project();
    SH("git -C ~/lib tag v1");
    repo_worktree("made", "git init -q data/new; cd data/new; echo x > x; " COMMIT "; git tag v1");
    repo_worktree("cloned", "git clone -q --depth 1 --branch v1 file://$HOME/lib data/clone");

    ASSERT_REFUSED(TROUPE("rm", "made"), "/data/new has commits");
    TROUPE_OK("rm", "cloned");
}

HOST_TEST(removal, a_worktree_stays_while_another_is_to_be_merged_into_it)
{
    make_project();
    const char *outer = repo_worktree("outer", "true");
    TROUPE_OK("run", "--worktree", "--name", "inner", "--shell", "echo inner > a", .cwd = outer);

    TROUPE_OK("rm", "outer");
    life_await_purge();

    TROUPE_OK("merge", "inner");
    ASSERT_TEXT(SH("git show troupe/outer:a"), "inner\n");
}

static const char *trash_files(void)
{
    return SH("cd \"$TROUPE_HOME\"/trash/* && find . -type f | LC_ALL=C sort");
}

HOST_TEST(removal, a_plain_rm_leaves_the_ignored_files_in_the_trash_and_force_does_not)
{
    make_project();
    SH("echo '*.log' > ~/ignore; cp ~/.gitconfig ~/other; git config -f ~/other core.excludesFile "
       "~/ignore");
    command_setenv("GIT_CONFIG_GLOBAL", test_outside("other"));
    const char *command = FILL "mkdir data; echo x | tee data/x lib/l.o src/b.log; chmod 500 data";
    repo_worktree("plain", command);
    repo_worktree("forced", command);
    const char *trash = FORMAT("/trash/%s", dig_text(host_show("plain"), "id"));

    ASSERT_HAS(ASSERT_EXIT(TROUPE("rm", "plain"), 0)->err, trash);
    TROUPE_OK("rm", "forced", "--force");

    life_await_purge();
    TROUPE_OK("gc");
    ASSERT_TEXT(trash_files(), "./data/x\n./lib/l.o\n./src/b.log\n");
    ASSERT_TEXT(SH("ls \"$TROUPE_HOME/worktrees\"; git worktree list | sed 1d; git branch"),
                "* main\n");
    SH("chmod -R u+w \"$TROUPE_HOME/trash\"");
}

HOST_TEST(removal, what_a_filter_keeps_out_of_git_goes_to_the_trash)
{
    make_project();
    SH("git config filter.strip.clean 'sed /result/d'; "
       "printf '*.nb filter=strip\\n*.bin filter=lfs\\n' > .git/info/attributes");
    repo_worktree("job", "printf 'code\\nresult\\n' > src/x.nb; echo x > x.bin");
    TROUPE_OK("merge", "job");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("rm", "job"), 0)->err, "/trash/");

    life_await_purge();
    ASSERT_TEXT(trash_files(), "./src/x.nb\n");
    ASSERT_TEXT(SH("cat src/x.nb \"$TROUPE_HOME\"/trash/*/src/x.nb"), "code\ncode\nresult\n");
}

HOST_TEST(removal, trash_goes_after_seven_days_at_gc_and_by_itself)
{
    const char *fill = "mkdir -p \"$TROUPE_HOME/trash\"; cd \"$TROUPE_HOME/trash\"; "
                       "mkdir -p old/cache/x new; chmod 500 old/cache; "
                       "touch -d '169 hours ago' old; touch -d '167 hours ago' new";
    TROUPE_OK("up");

    SH(fill);
    ASSERT_HAS(TROUPE_OK("gc"), "expired trash removed: 1\n");
    SH(fill);
    host_crash("workspace");

    EVENTUALLY(!test_exists(host_path("trash/old")));
    cr_assert(test_exists(host_path("trash/new")));
}

HOST_TEST(removal, gc_finds_a_deleted_sessions_worktree_after_the_store_is_lost)
{
    make_project();
    const char *folder = repo_worktree("job", "true");
    const char *late = "case \"$*\" in *refs/worktree*) echo late > a;; esac";
    TROUPE_OK("rm", "job", .env = {repo_path_with(late)});
    EVENTUALLY(strstr(TROUPE("gc")->err, "not merged"));
    TROUPE_OK("down");
    SH("rm -r \"$TROUPE_HOME/state/workspace\"");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("gc"), 1)->err, "not merged");
    ASSERT_TEXT(SH("cat a; git checkout -q a", .cwd = folder), "late\n");
    TROUPE_OK("gc");

    cr_assert(!test_exists(folder));
    ASSERT_LACKS(SH("git for-each-ref"), "troupe");
}

HOST_TEST(removal, gc_takes_no_branch_of_the_users_for_a_lost_sessions)
{
    make_project();
    const char *folder = repo_worktree("job", "true");
    TROUPE_OK("rm", "job",
              .env = {repo_path_with("case \"$*\" in *refs/worktree*) echo late > a;; esac")});
    EVENTUALLY(strstr(TROUPE("gc")->err, "not merged"));
    TROUPE_OK("down");
    SH("rm -r \"$TROUPE_HOME/state/workspace\"; git checkout -q a; git switch -qc troupe/mine",
       .cwd = folder);

    TROUPE_OK("gc");

    ASSERT_HAS(SH("git for-each-ref"), "troupe/mine");
}

HOST_TEST(removal, work_that_comes_after_rms_check_is_kept)
{
    make_project();
    const char *folder = repo_worktree("job", "true");
    const char *late = "case \"$*\" in *refs/worktree*) echo late > a;; esac";

    TROUPE_OK("rm", "job", .env = {repo_path_with(late)});

    EVENTUALLY(strstr(TROUPE("gc")->err, "not merged"));
    ASSERT_TEXT(SH("cat a; git checkout -q a", .cwd = folder), "late\n");
    /* And after the last check of all, it goes to the trash. */
    TROUPE_OK("gc", .env = {repo_path_with(late)});
    ASSERT_TEXT(trash_files(), "./a\n");
}

HOST_TEST(removal, a_crash_once_the_files_are_in_the_trash_loses_none)
{
    make_project();
    repo_worktree("job", "mkdir data; echo x > data/x");
    const char *crash = "case \"$*\" in *'worktree remove'*) "
                        "[ -e ~/crashed ] || { : > ~/crashed; kill -9 $PPID; exit 1; };; esac";

    TROUPE_OK("rm", "job", .env = {repo_path_with(crash)});

    life_await_purge();
    cr_assert(test_exists(test_outside("crashed")));
    ASSERT_TEXT(trash_files(), "./data/x\n");
    ASSERT_TEXT(SH("git worktree list | sed 1d; git branch"), "* main\n");
}

HOST_TEST(removal, a_worktree_that_was_never_finished_goes_with_a_plain_rm)
{
    make_project();
    const char *cut =
        "case \"$*\" in *'worktree add'*) "
        "PATH=${PATH#*:} git \"$@\"; rm \"$TROUPE_HOME\"/worktrees/*/a; exit 1;; esac";
    ASSERT_EXIT(TROUPE("run", "--worktree", "--name", "job", "--shell", "true",
                       .env = {repo_path_with(cut)}),
                1);
    ASSERT_HAS(SH("ls \"$TROUPE_HOME\"/worktrees/*"), "src");

    TROUPE_OK("rm", "job");

    life_await_purge();
    ASSERT_TEXT(SH("ls \"$TROUPE_HOME/worktrees\"; git branch"), "* main\n");
}

HOST_TEST(removal, git_does_not_prune_a_worktree_that_is_away)
{
    make_project();
    repo_worktree("job", "echo new > a");

    SH("mv \"$TROUPE_HOME/worktrees\" ~/away; git worktree prune; "
       "mv ~/away \"$TROUPE_HOME/worktrees\"");

    TROUPE_OK("merge", "job");
}
