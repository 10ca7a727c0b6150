/* A merge's message, --squash, --check and --resolve. */
#include "tests/e2e/hosted.h"
#include "tests/e2e/repo.h"
#include "tests/support/sandbox.h"

#define COMMIT "git add . && git commit -qm more"
#define CHECKOUTS "git worktree list --porcelain | grep -c ^worktree; ls \"$TROUPE_HOME\"/trials"

static void make_repository(const char *script)
{
    repo_name_user();
    repo_make(script);
}

/* A session that has run this command; it gives the worktree. */
static const char *start(const char *name, const char *command)
{
    TROUPE_OK("run", "--worktree", "--mode", "auto", "--no-sandbox", "--name", name, "--shell",
              command);
    return dig_text(host_show(name), "cwd");
}

HOST_TEST(merge_terms, a_squash_has_the_models_account_and_counts_as_merged)
{
    make_repository("seq 9 > a");
    MODEL_SCRIPT("[{'bash':%s}, %s, 'It is a list.', {'bash':%s}, 'I changed it again.']",
                 "sed -i 1s/.*/one/ a && " COMMIT " && echo b > b",
                 "Done! I've spelt out the first number.\n\n- **b** is new", "sed -i 1s/.*/uno/ a");
    TROUPE_OK("run", "--worktree", "--mode", "auto", "--no-sandbox", "--name", "job", "please");
    TROUPE_OK("run", "-s", "job", "what is a?");
    SH("sed -i 9s/.*/nine/ a && " COMMIT);

    TROUPE_OK("merge", "job", "--squash");

    ASSERT_TEXT(SH("git log -1 --format=%B; git rev-list --count HEAD; git status -s"),
                "I've spelt out the first number\n\n- b is new\n\n3\n");
    ASSERT_HAS(TROUPE_OK("merge", "job", "--squash"), "already");

    /* From the old base this would conflict, and bring back the file that the user has removed. */
    SH("git rm -q b && git commit -qm less");
    TROUPE_OK("run", "-s", "job", "again");
    ASSERT_HAS(TROUPE_OK("diff", "job"), "-one\n+uno\n");
    TROUPE_OK("merge", "job", "--squash");

    ASSERT_TEXT(SH("git log -1 --format=%s; git ls-files; sed -n '1p;$p' a"),
                "Change it again\na\nuno\nnine\n");
    TROUPE_OK("gc");
    TROUPE_OK("rm", "job");
    EVENTUALLY(!*SH("git for-each-ref refs/troupe refs/heads/troupe"));
}

HOST_TEST(merge_terms, only_a_tested_tree_is_merged_and_checks_take_turns_across_a_crash)
{
    make_repository("echo a > a");
    const char *one = start("one", "echo 1 > one");
    start("two", "echo 2 > two && " COMMIT);
    const char *before = repo_state();

    ASSERT_REFUSED(TROUPE("merge", "one", "--check", "seq 2000; exit 3"), "status 3:\n1\n2\n");

    ASSERT_TEXT(repo_state(), before);
    ASSERT_TEXT(SH("git status -s", .cwd = one), "?? one\n");
    ASSERT_TEXT(SH(CHECKOUTS), "3\n");

    const char *check = "echo $(ls) >> ~/seen; touch litter; " SH_AWAIT("~/go");
    command_t *first = TROUPE_START("merge", "one", "--check", check);
    EVENTUALLY(test_exists(test_outside("seen")));
    command_t *second = TROUPE_START("merge", "two", "--check", check, "-m", "Bring two");
    host_await("two", "merge.started", 1);
    host_crash("workspace");
    SH("echo b > b && " COMMIT " && touch ~/go");

    ASSERT_EXIT(command_wait(first), 0);
    ASSERT_EXIT(command_wait(second), 0);
    ASSERT_TEXT(test_read(test_outside("seen")), "a one\na b one\na b one two\n");
    ASSERT_TEXT(SH("echo $(ls); git status -s; git log -1 --format=%s; " CHECKOUTS),
                "a b one two\nBring two\n3\n");
}

HOST_TEST(merge_terms, a_trial_is_prepared_like_the_worktree_and_a_stop_cancels_it)
{
    make_repository(
        "printf '.env\\ndeps\\n' > .gitignore; echo .env | tee .worktreeinclude > .env");
    TROUPE_OK("run", "--worktree", "--no-sandbox", "--name", "job", "--setup", "echo deps > deps",
              "--shell", "echo new > new");
    command_t *merge = TROUPE_START("merge", "job", "--check",
                                    "cat .env deps new > ~/s; mv ~/s ~/seen; " SH_AWAIT("never"));
    EVENTUALLY(test_exists(test_outside("seen")));

    TROUPE_OK("stop", "job");

    ASSERT_HAS(ASSERT_EXIT(command_wait(merge), 4)->err, "it was stopped");
    ASSERT_TEXT(test_read(test_outside("seen")), ".env\ndeps\nnew\n");

    merge = TROUPE_START("merge", "job", "--check", "rm ~/seen; " SH_AWAIT("never"));
    EVENTUALLY(!test_exists(test_outside("seen")));
    host_crash("workspace");
    kill(merge->pid, SIGINT);

    ASSERT_HAS(ASSERT_EXIT(command_wait(merge), 130)->err, "nothing was merged");
    ASSERT_TEXT(SH("git rev-list --count main; " CHECKOUTS), "1\n2\n");
}

HOST_TEST(merge_terms, a_conflict_is_merged_once_it_is_settled_and_never_with_a_marker)
{
    make_repository("printf 'Title\\n=======\\nold\\n' > a; printf '\\0old' > image");
    const char *worktree = start("job", "sed -i s/old/theirs/ a image");
    SH("sed -i s/old/ours/ a image && " COMMIT);
    const char *head = SH("git rev-parse main");
    MODEL_SCRIPT("[{'bash':%s}, 'Half', {'bash':%s}, 'Committed']", "sed -i '/^[<>]/d' a", COMMIT);
    ASSERT_REFUSED(TROUPE("merge", "job"), "--resolve");

    ASSERT_REFUSED(TROUPE("merge", "job", "--resolve"), "not settled in a, image");
    ASSERT_REFUSED(TROUPE("wait", "job"), "not settled in a, image");
    ASSERT_HAS(model_heard(0, "user"), "- a\n- image\n");
    ASSERT_REFUSED(TROUPE("merge", "job", "--resolve"), "markers are left in a");
    ASSERT_REFUSED(TROUPE("merge", "job"), "markers are left in a");
    ASSERT_TEXT(SH("git rev-parse main"), head);

    /* This time the model only edits, and the client is gone before it has. */
    SH("git reset -q --hard HEAD^", .cwd = worktree);
    MODEL_SCRIPT("['', '', '', '', {'bash':%s}, 'Settled']",
                 SH_AWAIT("~/go") "; printf 'Title\\n=======\\nboth\\n' > a; echo both > image");
    command_t *merge =
        TROUPE_START("merge", "job", "--resolve", "--squash", "--check", "grep both a");
    host_await("job", "merge.conflicted", 3);
    kill(merge->pid, SIGKILL);
    host_crash("registry");
    test_write(test_outside("go"), "");

    TROUPE_OK("wait", "job");
    ASSERT_TEXT(SH("cat a image; git rev-list --count main; git status -s"),
                "Title\n=======\nboth\nboth\n3\n");
    TROUPE_OK("rm", "job");
}

HOST_TEST(merge_terms, markers_that_a_rewind_brings_back_are_not_merged)
{
    make_repository("echo old | tee a > b");
    const char *worktree = start("job", "echo theirs > a");
    MODEL_SCRIPT("[{'bash':%s}, 'Settled', {'bash':%s}, 'Settled']", "echo both > a",
                 "echo both > b");
    SH("echo ours > a && " COMMIT);
    TROUPE_OK("merge", "job", "--resolve");
    SH("echo theirs > b", .cwd = worktree);
    SH("echo ours > b && " COMMIT);
    TROUPE_OK("merge", "job", "--resolve");
    TROUPE_OK("rewind", "job", "--turn", "2");

    ASSERT_REFUSED(TROUPE("merge", "job"), "markers are left in a, b");

    ASSERT_TEXT(SH("cat a b"), "both\nboth\n");
    SH("echo again | tee a > b", .cwd = worktree);
    TROUPE_OK("merge", "job");
    ASSERT_TEXT(SH("cat a b"), "again\nagain\n");
}

HOST_TEST(merge_terms, a_hosted_agent_wins_a_try_and_settles_a_conflict)
{
    make_repository("echo old > a");
    hosted_config("", "");
    TROUPE_OK("try", "--agent", "mine", "--name", "t", "--no-sandbox", "--setup", "echo theirs > a",
              "--until", "grep theirs a", "go");
    SH("echo ours > a && " COMMIT);

    ASSERT_REFUSED(TROUPE("merge", "t-1", "--resolve"), "not settled in a");

    ASSERT_HAS(TROUPE_OK("log", "t-1"), "heard Your work is to be merged");
    SH("echo both > a", .cwd = dig_text(host_show("t-1"), "cwd"));
    TROUPE_OK("merge", "t-1");
    TROUPE_OK("wait", "t-1");
    ASSERT_TEXT(test_read("a"), "both\n");
}

HOST_TEST(merge_terms, an_included_file_is_never_committed)
{
    make_repository("echo .env | tee .gitignore > .worktreeinclude; echo K=1 > .env");
    const char *worktree = start("job", "echo new > new; : > .gitignore");
    ASSERT_REFUSED(TROUPE("merge", "job", "--squash"), "would commit .env");

    /* Now only the history has it. */
    SH(COMMIT " && git rm -q --cached .env && echo .env > .gitignore && " COMMIT, .cwd = worktree);
    ASSERT_REFUSED(TROUPE("merge", "job"), "would commit .env");

    TROUPE_OK("merge", "job", "--squash");
    ASSERT_TEXT(SH("git log --format=%s main -- .env; cat .env new"), "K=1\nnew\n");
}

HOST_TEST(merge_terms, a_trial_is_confined_and_its_scripts_ask_for_a_host)
{
    sandbox_turn_on();
    site_t site = site_start(SITE_ADDRESS);
    make_repository("echo deps > .gitignore");
    TROUPE_OK("run", "--worktree", "--mode", "auto", "--name", "job", "--setup",
              FORMAT("curl -fsS %s > deps", site.url), "--shell", "touch new");
    const char *check = "test -s deps && git status -s && ! touch \"$BESIDE\"";
    const char *beside = ARENA_CONCAT(test_arena(), "BESIDE=", sandbox_neighbour("file"));
    const char *rule = FORMAT("fetch(" SITE_ADDRESS ":%d)", site.port);

    ASSERT_HAS(ASSERT_EXIT(TROUPE("merge", "job", "--check", check), 3)->err, rule);
    host_crash_all();
    ASSERT_EXIT(TROUPE("wait", "job"), 3);
    TROUPE_OK("answer", "job", "deny");
    host_await("job", "merge.ended", 1);
    ASSERT_TEXT(pluck(host_events("job"), "merge.ended", "stopped"), "true");

    command_t *merge = TROUPE_START("merge", "job", "--check", check, .env = {beside}, .pty = true);
    AWAIT_OUT(merge, "Allow? [");
    command_type(merge, "y\r");
    ASSERT_EXIT(command_wait(merge), 0);
    ASSERT_TEXT(SH("echo $(ls)"), "new\n");

    repo_turn("job", "touch more");
    TROUPE_OK("merge", "job", "--check", check, "--allow", rule, .env = {beside});
    TROUPE_OK("fork", "job");
}

HOST_TEST(merge_terms, a_link_on_the_way_to_the_sessions_folder_does_not_widen_the_sandbox)
{
    sandbox_turn_on();
    make_repository("mkdir -p sub/deep; touch sub/deep/a");
    const char *outside = sandbox_neighbour("folder");
    SH(ARENA_CONCAT(test_arena(), "mkdir -p ", outside, "/deep"));
    TROUPE_OK("run", "--worktree", "--name", "job", "--shell",
              ARENA_CONCAT(test_arena(), "cd ../.. && rm -r sub && ln -sr ", outside, " sub"),
              .cwd = "sub/deep");

    command_t *merge = TROUPE("merge", "job", "--check", "touch trial; false");
    command_t *fork =
        TROUPE("try", "--from", "job", "--setup", "touch fork; false", "--until", "true", "go");

    ASSERT_TEXT(SH("ls deep", .cwd = outside), "");
    ASSERT_REFUSED(merge, "leads through a link");
    ASSERT_HAS(TROUPE_OK("ls"), "the set-up");
    ASSERT_EXIT(fork, 6);
}

HOST_TEST(merge_terms, a_link_in_place_of_a_folder_that_the_config_opens_widens_nothing)
{
    sandbox_turn_on();
    HOST_CONFIG("{'sandbox':{'write':['../out']}}");
    make_repository("mkdir sub; touch sub/a");
    const char *outside = sandbox_neighbour("");
    TROUPE_OK("run", "--worktree", "--name", "job", "--shell",
              ARENA_CONCAT(test_arena(), "ln -s ", outside, " ../out"), .cwd = "sub");

    ASSERT_REFUSED(
        TROUPE("merge", "job", "--check", ARENA_CONCAT(test_arena(), "touch ", outside, "/trial")),
        "Read-only");
}
