/* G35: sessions in worktrees, and merges. */
#include "tests/e2e/inspect.h"
#include "tests/e2e/life.h"
#include "tests/e2e/repo.h"

#define COMMIT "git add . && git -c user.name=T -c user.email=t@example.invalid commit -qm more"

/* The keys of the sessions in the workspace's store. */
static const char *rows(void)
{
    return SH("mdb_dump -p \"$TROUPE_HOME/state/workspace\" | sed -n '/^ session/p'");
}

HOST_TEST(worktree, g35_it_has_its_own_branch_and_base_and_belongs_to_its_first_folder)
{
    repo_make("mkdir sub && echo base > sub/a && echo 'Mind the gap.' > AGENTS.md");
    test_write("AGENTS.md", "Not committed.\n");
    MODEL_SCRIPT("[{'bash':'touch one'}]");
    ASSERT_EXIT(TROUPE("run", "--worktree", "--name", "fix", "go", .cwd = "sub"), 3);
    TROUPE_OK("answer", "fix", "always");
    ASSERT_EXIT(TROUPE("wait", "fix"), 0);
    host_crash_all();

    ASSERT_TEXT(TROUPE_OK("run", "-c", "--shell", "git branch --show-current; ls", .cwd = "sub"),
                "troupe/fix\na\none\n");

    ASSERT_TEXT(dig_text(host_show("fix"), "branch"), "troupe/fix");
    ASSERT_HAS(SH("git rev-parse HEAD"), dig_text(host_show("fix"), "base"));
    ASSERT_HAS(model_heard(0, "system"), "Mind the gap.");
    ASSERT_HAS(TROUPE_OK("rules"), "touch");
    ASSERT_HAS(TROUPE_OK("ls", "--here", .cwd = "sub"), "fix");
    ASSERT_HAS(TROUPE_OK("diff", "fix"), "sub/one");
    ASSERT_TEXT(SH("ls sub"), "a\n");
}

HOST_TEST(worktree, g35_a_name_that_cannot_be_its_branch_is_refused)
{
    SH("git init -qb main");
    ASSERT_REFUSED(TROUPE("run", "--worktree", "hi"), "no commit yet");
    repo_make("echo a > a");
    SH("git branch troupe/taken");

    ASSERT_REFUSED(TROUPE("run", "--worktree", "--name", "a b", "hi"), "allows no branch");
    ASSERT_REFUSED(TROUPE("run", "--worktree", "--name", "taken", "hi"), "exists already");
    ASSERT_TEXT(TROUPE_OK("ls", "--json"), "[]\n");
    ASSERT_REFUSED(TROUPE("run", "--worktree", "--name", "taken", "--idempotency-key", "k", "hi"),
                   "exists already");
    ASSERT_REFUSED(TROUPE("merge", "taken"), "no worktree");
    cr_assert_eq(model_request_count(), 0);
}

HOST_TEST(worktree, g35_it_is_made_once_wherever_the_actor_is_killed)
{
    repo_make("echo base > a");
    size_t count = 0;
    /* The first call with a GIT_DIR is for the turn's restore point, which has its own tests. */
    for (int step = 0; !step || (repo_killed() && !*test_read(test_outside("killed")));
         step++, count++)
        ASSERT_TEXT(TROUPE_OK("run", "--worktree", "--idempotency-key", FORMAT("%d", step),
                              "--shell", "cat a", .env = {repo_path_killing(step)}),
                    "base\n");
    cr_assert_gt(count, 2, "the actor was never killed");
    cr_assert_eq(test_count(SH("git worktree list"), "[troupe/"), count);
    cr_assert_eq(test_count(SH("git branch"), "troupe/"), count);
}

HOST_TEST(worktree, g35_a_merge_commits_and_merges_and_leaves_other_work_alone)
{
    repo_make("echo base | tee a gone mine > /dev/null");
    repo_worktree("one", "echo one >> a; rm gone");
    repo_worktree("two", "echo two > b");
    test_write("mine", "not committed\n");

    ASSERT_HAS(TROUPE_OK("merge", "one"), "Merged troupe/one into main");
    TROUPE_OK("merge", "two");
    ASSERT_HAS(TROUPE_OK("merge", "two"), "already");

    ASSERT_TEXT(SH("cat a b; git status --porcelain; git branch --no-merged"),
                "base\none\ntwo\n M mine\n");
    cr_assert(!test_exists("gone"));
    ASSERT_TEXT(SH("git status --porcelain", .cwd = inspect_folder("two")), "");
    repo_turn("two", "echo more >> b");
    TROUPE_OK("merge", "two");
    ASSERT_TEXT(test_read("b"), "two\nmore\n");
}

static void assert_merge_changes_nothing(const char *session, const char *reason)
{
    const char *files = repo_files();
    const char *look = "git status --porcelain; git log --all --oneline";
    const char *here = SH(look);
    const char *there = SH(look, .cwd = inspect_folder(session));

    ASSERT_REFUSED(TROUPE("merge", session), reason);

    ASSERT_TEXT(repo_files(), files);
    ASSERT_TEXT(SH(look), here);
    ASSERT_TEXT(SH(look, .cwd = inspect_folder(session)), there);
}

HOST_TEST(worktree, g35_a_conflict_or_a_file_in_the_way_changes_nothing)
{
    repo_make("echo base > a");
    repo_worktree("fix", "echo theirs | tee a new");

    test_write("new", "mine\n");
    assert_merge_changes_nothing("fix", "in the way");
    SH("rm new; echo ours > a");
    assert_merge_changes_nothing("fix", "in the way");
    SH(COMMIT);
    assert_merge_changes_nothing("fix", "conflict in a;");

    repo_turn("fix",
              COMMIT " && git -c user.name=T -c user.email=t@example.invalid merge -qX ours main");
    TROUPE_OK("merge", "fix");
    ASSERT_TEXT(SH("cat a new"), "theirs\ntheirs\n");
}

HOST_TEST(worktree, g35_a_merge_is_made_once_wherever_the_actor_is_killed)
{
    repo_make("echo base > a");
    repo_worktree("fix", "true");
    int step = 0;
    for (; !step || repo_killed(); step++) {
        SH("echo x >> a", .cwd = inspect_folder("fix"));
        SH("echo y >> b && " COMMIT);

        ASSERT_HAS(TROUPE_OK("merge", "fix", .env = {repo_path_killing(step)}), "main");

        cr_assert_eq(test_count(test_read("a"), "x"), (size_t)step + 1);
        ASSERT_TEXT(SH("git rev-list --count main; git status --porcelain; git branch --no-merged"),
                    FORMAT("%d\n", 3 * step + 4));
        ASSERT_TEXT(SH("git status --porcelain", .cwd = inspect_folder("fix")), "");
    }
    cr_assert_gt(step, 2, "the actor was never killed");
}

/* The worktrees and refs that are not the user's. */
static const char *leftovers(void)
{
    return SH("git worktree list | sed 1d; git for-each-ref | grep troupe/; true");
}

HOST_TEST(worktree, g35_rm_takes_all_of_it_but_no_unmerged_work_unasked)
{
    repo_make("echo base > a");
    repo_worktree("loose", "echo x > x");
    repo_worktree("committed", "echo y > y; " COMMIT);
    const char *plain = repo_session("true");
    const char *folder = inspect_folder("loose");

    ASSERT_REFUSED(TROUPE("rm", "loose"), "not merged");
    ASSERT_REFUSED(TROUPE("rm", "committed"), "not merged");
    TROUPE_OK("merge", "loose");
    host_signal("workspace", SIGSTOP);
    TROUPE_OK("rm", "committed", "--force");
    TROUPE_OK("rm", plain);
    host_crash_all();
    TROUPE_OK("rm", "loose");

    EVENTUALLY(!*leftovers());
    cr_assert(!test_exists(folder) && test_exists("x") && !test_exists("y"));
}

HOST_TEST(worktree, g35_rm_spares_a_branch_that_was_there_before_the_session)
{
    repo_make("echo base > a");
    SH("git branch troupe/taken");
    ASSERT_EXIT(TROUPE("run", "--worktree", "--name", "taken", "--idempotency-key", "k", "hi"), 1);

    TROUPE_OK("rm", "taken", "--force");

    EVENTUALLY(!*rows());
    ASSERT_HAS(SH("git branch"), "troupe/taken");
}

HOST_TEST(worktree, g35_gc_takes_no_worktree_that_is_in_use_or_has_unmerged_work)
{
    repo_make("echo base > a");
    repo_worktree("live", "true");
    repo_worktree("owner", "true");
    const char *folder = inspect_folder("owner");
    TROUPE_OK("run", "--name", "guest", "--cwd", folder, "--shell", "true");
    TROUPE_OK("rm", "owner");

    TROUPE_OK("gc");
    repo_turn("guest", "echo x > x");
    TROUPE_OK("rm", "guest");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("gc"), 1)->err, "not merged");
    SH("rm x", .cwd = folder);
    command_t *beside = TROUPE_START("gc");
    TROUPE_OK("gc");
    ASSERT_EXIT(beside, 0);

    cr_assert(!test_exists(folder));
    ASSERT_TEXT(SH("git branch --format='%(refname:short)'"), "main\ntroupe/live\n");
    repo_turn("live", "cat a");
    TROUPE_OK("rewind", "live", "--turn", "1");
}

HOST_TEST(worktree, gc_finds_a_deleted_sessions_worktree_in_the_store_after_a_restart)
{
    repo_make("echo base > a");
    repo_worktree("owner", "true");
    const char *folder = inspect_folder("owner");
    TROUPE_OK("run", "--name", "guest", "--cwd", folder, "--shell", "true");
    TROUPE_OK("rm", "owner");
    TROUPE_OK("gc");
    TROUPE_OK("rm", "guest");
    host_crash("workspace");
    cr_assert(test_exists(folder) && *rows());

    TROUPE_OK("gc");

    cr_assert(!test_exists(folder));
    EVENTUALLY(!*rows());
}

HOST_TEST(worktree, a_lost_store_costs_no_work)
{
    repo_make("echo base > a");
    repo_worktree("fix", "echo one > one");
    TROUPE_OK("down");
    SH("rm -r \"$TROUPE_HOME/state/workspace\"");

    TROUPE_OK("gc");
    repo_turn("fix", "echo two > two");
    cr_assert(*rows());
    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", "fix", "--turn", "1")), "+one");
    TROUPE_OK("merge", "fix");
    TROUPE_OK("rm", "fix");

    ASSERT_TEXT(SH("cat one two"), "one\ntwo\n");
    EVENTUALLY(!*leftovers());
}

/* Deletes the vault while a command, whose event is logged, waits for the stopped workspace. */
static command_t *losing_env(command_t *command, const char *session, const char *event)
{
    host_await(session, event, 1);
    SH("rm -f \"$TROUPE_HOME\"/vault/*"); /* the registry may be removing an earlier file */
    host_signal("workspace", SIGCONT);
    return command;
}

HOST_TEST(worktree, a_merge_or_rewind_whose_environment_is_lost_says_so_and_changes_nothing)
{
    repo_make("echo base > a");
    repo_worktree("fix", "echo one > one");

    host_signal("workspace", SIGSTOP);
    ASSERT_REFUSED(losing_env(TROUPE_START("merge", "fix"), "fix", "merge.started"), "is lost");
    cr_assert(!test_exists("one"));
    host_signal("workspace", SIGSTOP);
    ASSERT_REFUSED(
        losing_env(TROUPE_START("rewind", "fix", "--turn", "1"), "fix", "rewind.started"),
        "is lost");

    TROUPE_OK("merge", "fix");
    ASSERT_TEXT(test_read("one"), "one\n");
}

HOST_TEST(worktree, a_point_that_is_taken_without_the_prompts_environment_has_a_notice)
{
    repo_make("echo base > a");
    TROUPE_OK("up");
    host_signal("workspace", SIGSTOP);
    const char *id = PROMPT("--shell", "true");

    losing_env(NULL, id, "turn.started");

    ASSERT_HAS(dig_text(host_await(id, "notice", 1), "text"), "taken with the host's");
}

HOST_TEST(worktree, g35_a_fork_has_no_hold_on_its_sources_files)
{
    repo_make("echo base > a");
    repo_worktree("source", "echo new > a");
    const char *fork = NEW_ID("fork", "source");

    ASSERT_REFUSED(TROUPE("rewind", fork), "--chat");
    ASSERT_REFUSED(TROUPE("merge", fork), "no worktree");
    repo_turn(fork, "echo forked > a");
    ASSERT_REFUSED(TROUPE("rewind", fork, "--turn", "1"), "copied from");
    TROUPE_OK("rewind", fork);
    TROUPE_OK("rm", fork);
    TROUPE_OK("gc");

    ASSERT_TEXT(test_read("a"), "base\n");
    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", "source")), "-base|+new");
}
