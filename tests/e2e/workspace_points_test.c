/* G32 and G33: restore points, and the diffs between them. */
#include "tests/e2e/hosted.h"
#include "tests/e2e/repo.h"

#define CHANGES(...) repo_changes(TROUPE_OK("diff", __VA_ARGS__))
#define NOTICES(id) pluck(host_events(id), "notice", "text")

/* What the points take on the disk, less the files that the repository has too. */
static long points_size_kib(void)
{
    return strtol(SH("du -sk .git \"$TROUPE_HOME/points\" | tail -n 1"), NULL, 10);
}

HOST_TEST(points, g32_each_turn_has_one_and_the_users_git_is_left_alone)
{
    repo_make("echo old > a && echo b > b && echo '*.log' > .gitignore");
    SH("echo stashed > a && git -c user.name=T -c user.email=t@example.invalid stash -q && "
       "echo staged > a && git add a && echo mine > a && echo loose > loose");
    const char *state = repo_state();

    const char *id = repo_session("echo new > a; echo c > c; echo noise > x.log");
    repo_turn(id, "rm b loose");
    SH("git gc -q --prune=now");

    ASSERT_TEXT(CHANGES(id, "--turn", "1"), "-mine|+new|+c");
    ASSERT_TEXT(CHANGES(id, "--turn", "2"), "-b|-loose");
    ASSERT_TEXT(CHANGES(id), "-mine|+new|-b|+c|-loose");
    ASSERT_HAS(TROUPE_OK("diff", id, "--stat"), "4 files changed");
    ASSERT_REFUSED(TROUPE("diff", id, "--turn", "3"), "no turn 3");
    TROUPE_OK("rewind", id, "--turn", "1");
    ASSERT_TEXT(SH("cat a b loose x.log"), "mine\nb\nloose\nnoise\n");
    ASSERT_TEXT(repo_state(), state);
    ASSERT_TEXT(SH("git fsck --no-dangling 2>&1"), "");
}

HOST_TEST(points, g32_that_of_a_queued_or_paused_turn_is_taken_when_it_starts)
{
    repo_make("echo 0 > n");
    const char *id = PROMPT("--shell", "echo half > n; " SH_AWAIT("../go") "; echo 1 > n");
    EVENTUALLY(!strcmp(test_read("n"), "half\n"));
    PROMPT("-s", id, "--shell", "echo 2 > n");
    TROUPE_OK("pause", id);
    test_write("../go", "");
    EVENTUALLY(!strcmp(test_read("n"), "1\n"));
    TROUPE_OK("stop", id, "--turn", "1");

    test_write("n", "by hand\n");
    TROUPE_OK("unpause", id);

    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(CHANGES(id, "--turn", "2"), "-by hand|+2");
}

HOST_TEST(points, g32_one_is_taken_wherever_the_actor_is_killed)
{
    repo_make("echo 0 > n");
    const char *id = repo_session("true");
    int step = 0;
    for (; !step || repo_killed(); step++) {
        test_write("n", FORMAT("before %d\n", step));
        const char *turn = FORMAT("%d", step + 2);

        TROUPE_OK("run", "-s", id, "--shell", "echo after > n", .env = {repo_path_killing(step)});

        ASSERT_TEXT(CHANGES(id, "--turn", turn), FORMAT("-before %d|+after", step));
    }
    cr_assert_gt(step, 2, "the actor was never killed");
    ASSERT_TEXT(NOTICES(id), "");
}

HOST_TEST(points, g32_no_variable_hook_filter_or_nested_repository_gets_in_the_way)
{
    SH("git init -qb main && git init -q nested && git init -q ../other && mkdir sub && "
       "echo inner > nested/f && echo old > top && echo '* filter=no' > .gitattributes && "
       "git config filter.no.clean 'touch ../ran; false' && git config filter.no.required true && "
       "git config core.fsmonitor 'touch ../ran; false' && mkdir -p .git/hooks && "
       "printf '#!/bin/sh\\ntouch ../ran; false\\n' > .git/hooks/reference-transaction && "
       "chmod +x .git/hooks/*");
    command_setenv("GIT_DIR", test_path("../other/.git"));
    command_setenv("GIT_INDEX_FILE", test_path("../index"));

    TROUPE_OK("run", "--shell", "echo new > ../top; echo s > s; echo x > ../nested/f",
              .cwd = "sub");

    ASSERT_TEXT(CHANGES(.cwd = "sub"), "+s|-old|+new");
    TROUPE_OK("rewind", .cwd = "sub");
    ASSERT_TEXT(SH("cat top nested/f; ls sub; git for-each-ref"), "old\nx\n");
    cr_assert(!test_exists("../ran") && !test_exists("../index") && !test_exists(".git/index"));
}

HOST_TEST(points, g32_a_tracked_file_counts_though_a_rule_ignores_it)
{
    repo_make("echo old > kept.log && echo '*.log' > .gitignore && git add -f kept.log");
    const char *id = repo_session("echo new > kept.log; echo built > out");
    repo_turn(id, "echo out >> .gitignore");
    repo_turn(id, "echo rebuilt > out; echo newer > kept.log");

    ASSERT_TEXT(CHANGES(id, "--turn", "1"), "-old|+new|+built");
    ASSERT_TEXT(CHANGES(id, "--turn", "3"), "-new|+newer");
}

HOST_TEST(points, a_tracked_file_that_a_rule_ignores_counts_again_when_it_returns)
{
    repo_make("echo old > kept.log && echo '*.log' > .gitignore && git add -f kept.log");
    const char *id = repo_session("rm kept.log");
    repo_turn(id, "true");
    TROUPE_OK("rewind", id, "--turn", "1");

    repo_turn(id, "echo new > kept.log");

    ASSERT_TEXT(CHANGES(id), "-old|+new");
}

HOST_TEST(points, g32_a_private_index_whose_objects_have_gone_is_made_anew)
{
    repo_make("echo a > a");
    test_write("loose", "old\n");
    const char *id = repo_session("true");
    SH("rm -rf \"$TROUPE_HOME\"/points/*/objects/??");

    repo_turn(id, "echo new > loose");

    ASSERT_TEXT(CHANGES(id, "--turn", "2"), "-old|+new");
    ASSERT_REFUSED(
        TROUPE("rewind", id, "--turn", "1", "--files", .env = {repo_path_with("exit 9")}),
        "nothing was rewound");
}

HOST_TEST(points, outside_a_repository_a_turn_waits_for_nothing_and_the_commands_say_so)
{
    TROUPE_OK("up");
    host_signal("workspace", SIGSTOP);
    const char *id = repo_session("echo x > f");
    host_signal("workspace", SIGCONT);

    ASSERT_TEXT(pluck(host_events(id), "turn.saved", "tree"), "");
    ASSERT_REFUSED(TROUPE("diff", id), "git repository");
    ASSERT_REFUSED(TROUPE("rewind", id), "--chat");
    ASSERT_REFUSED(TROUPE("run", "--worktree", "hi"), "needs a git repository");
    TROUPE_OK("rewind", id, "--chat");
    cr_assert(test_exists("f"));

    repo_make("true");
    repo_turn(id, "echo y > f");
    ASSERT_TEXT(CHANGES(id), "-x|+y");
    ASSERT_REFUSED(TROUPE("rewind", id, "--turn", "1"), "outside a git repository");
}

HOST_TEST(points, g33_a_failure_is_one_notice_and_the_turn_goes_on)
{
    repo_make("echo old > a");
    const char *id = PROMPT("--shell", ("echo new > a; " SH_AWAIT("../go")),
                            .env = {repo_path_with("[ -z \"$GIT_DIR\" ] || "
                                                   "{ echo 'out of order' >&2; exit 1; }")});
    EVENTUALLY(!strcmp(test_read("a"), "new\n"));
    host_crash_all();
    test_write("../go", "");

    ASSERT_EXIT(TROUPE("wait", id), 0);
    const char *notices = NOTICES(id);
    cr_assert_eq(test_count(notices, "No restore point"), 1);
    ASSERT_HAS(notices, "out of order");
    ASSERT_REFUSED(TROUPE("rewind", id), "out of order");
    ASSERT_REFUSED(TROUPE("fork", id, "--worktree"), "out of order");
    TROUPE_OK("rewind", id, "--chat");
}

HOST_TEST(points, a_fork_is_told_why_no_point_has_its_files)
{
    repo_make("echo old > a");
    const char *id = PROMPT("--shell", "echo new > a; touch ~/broken",
                            .env = {repo_path_with("[ ! -e ~/broken ] || "
                                                   "{ echo 'out of order' >&2; exit 1; }")});
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_REFUSED(TROUPE("fork", id, "--worktree"), "out of order");

    TROUPE_OK("rewind", id, "--chat");
    ASSERT_REFUSED(TROUPE("fork", id, "--worktree"), "every turn up to turn 1 was rewound");
}

HOST_TEST(points, g33_the_files_are_not_rewound_over_another_sessions_work)
{
    repo_make("echo old > a");
    const char *early = repo_session("echo early > e");
    const char *other = PROMPT("--shell", "echo half > o; " SH_AWAIT("../go") "; echo all > o");
    EVENTUALLY(test_exists("o"));
    host_crash("workspace");

    const char *id = repo_session("echo new > a");
    ASSERT_REFUSED(TROUPE("rewind", early), other);
    test_write("../go", "");
    ASSERT_EXIT(TROUPE("wait", other), 0);

    ASSERT_REFUSED(TROUPE("rewind", id), other);
    ASSERT_REFUSED(TROUPE("rewind", id, "--files", "--dry-run"), "writing in the same folder");
    TROUPE_OK("rewind", id, "--chat");
    ASSERT_TEXT(SH("cat a e o"), "new\nearly\nall\n");
}

HOST_TEST(points, g33_a_subagent_takes_none_and_counts_as_its_parent)
{
    repo_make("echo old > a");
    MODEL_SCRIPT(
        "{'BIG':[{'calls':[{'name':'agent','input':{'prompt':'small','background':true}}]}],"
        "'small':[{'bash':'echo new > a; " SH_AWAIT("../go") "'}]}");
    const char *id = PROMPT("--mode", "auto", "BIG");
    EVENTUALLY(!strcmp(test_read("a"), "new\n"));
    host_await(id, "turn.ended", 1);

    repo_turn(id, "true");
    const char *other = PROMPT("hello");
    ASSERT_EXIT(TROUPE("wait", other), 0);

    ASSERT_TEXT(pluck(host_events(other), "turn.recorded", "shared"), id);
    ASSERT_LACKS(pluck(host_events(id), "turn.recorded", "shared"), id);
    cr_assert_eq(test_count(TROUPE_OK("log", "--all"), "turn.saved"), 3);
    ASSERT_REFUSED(TROUPE("rewind", id), "subagent");
    test_write("../go", "");
    host_await(id, "turn.ended", 3);
    TROUPE_OK("rewind", id, "--turn", "1");
    ASSERT_TEXT(test_read("a"), "old\n");
}

HOST_TEST(points, g33_a_merge_into_the_folder_is_not_taken_for_a_turns_own_work)
{
    repo_make("echo old > a");
    TROUPE_OK("run", "--name", "aside", "--worktree", "--shell", "echo merged > m");
    const char *id = PROMPT("--shell", ("echo new > a; " SH_AWAIT("../go")));
    EVENTUALLY(!strcmp(test_read("a"), "new\n"));
    TROUPE_OK("merge", "aside");
    test_write("../go", "");
    ASSERT_EXIT(TROUPE("wait", id), 0);

    ASSERT_REFUSED(TROUPE("rewind", id), "writing in the same folder");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("diff", id), 0)->err, "writing in the same folder");
    cr_assert(test_exists("m"));
}

/* Where a turn's changes end. */

HOST_TEST(points, a_turns_changes_end_with_it_however_it_ends)
{
    repo_make("echo 0 > n");
    MODEL_SCRIPT("[{'bash':'echo failed > f'}, {'status':400}]");
    const char *id = PROMPT("--shell", "echo stopped > s; sleep 600");
    EVENTUALLY(test_exists("s"));
    TROUPE_OK("stop", id);
    ASSERT_EXIT(TROUPE("wait", id), 4);
    test_write("between", "mine\n");
    ASSERT_EXIT(TROUPE("run", "-s", id, "--mode", "auto", "go"), 1);
    test_write("after", "mine\n");

    ASSERT_TEXT(CHANGES(id, "--turn", "1"), "+stopped");
    ASSERT_TEXT(CHANGES(id, "--turn", "2"), "+failed");
    ASSERT_TEXT(CHANGES(id), "+failed|+stopped");
    ASSERT_TEXT(CHANGES(id, "--all"), "+mine|+mine|+failed|+stopped");
}

HOST_TEST(points, a_hosted_agents_changes_end_with_its_turn)
{
    repo_make("echo old > a");
    hosted_config("", "");
    hosted_begin(SLOW_STEPS);
    test_write("a", "the agent's\n");
    scene_release();
    ASSERT_EXIT(TROUPE("wait", "it"), 0);
    test_write("later", "mine\n");

    ASSERT_HAS(CHANGES("it"), "-old|+the agent's");
    TROUPE_OK("rewind", "it", "--files");
    ASSERT_TEXT(SH("cat a later"), "old\nmine\n");
}

HOST_TEST(points, a_stop_does_not_wait_for_ever_and_the_point_is_then_taken_late)
{
    repo_make("echo old > a");
    const char *id = PROMPT("--shell", "echo new > a; sleep 600");
    EVENTUALLY(!strcmp(test_read("a"), "new\n"));
    host_signal("workspace", SIGSTOP);

    TROUPE_OK("stop", id);
    host_await(id, "turn.ended", 1);
    PROMPT("-s", id, "--shell", "echo next > b");
    host_crash("workspace");

    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(CHANGES(id, "--turn", "1"), "-old|+new");
    ASSERT_TEXT(CHANGES(id, "--turn", "2"), "+next");
}

/* Where they are kept. */

HOST_TEST(points, nothing_is_added_to_the_repository_and_others_cannot_read_them)
{
    repo_make("echo old > a");
    SH("echo private > key && chmod 600 key");
    const char *before = SH("find .git -type f -exec cksum {} + | sort");

    const char *id = repo_session("echo new > a; rm key");
    TROUPE_OK("rewind", id);

    ASSERT_TEXT(SH("find .git -type f -exec cksum {} + | sort"), before);
    ASSERT_TEXT(SH("stat -c %a key \"$TROUPE_HOME/points\""), "600\n700\n");
}

HOST_TEST(points, they_outlive_the_history_and_take_no_copy_of_what_is_committed)
{
    repo_make("head -c 4M /dev/urandom > packed && echo old > a");
    SH("git gc -q && head -c 4M /dev/urandom > loose && git add loose");
    const char *before = repo_files();
    const char *id = repo_session("rm packed loose; echo new > a");
    cr_assert_lt(points_size_kib(), 1024);

    SH("rm -rf .git");
    repo_make("true");
    SH("git gc -q --prune=now");
    repo_turn(id, "echo newer > a");
    TROUPE_OK("gc");

    TROUPE_OK("rewind", id, "--turn", "1");
    ASSERT_TEXT(repo_files(), before);
}

HOST_TEST(points, rm_gives_back_the_space_of_its_own_and_keeps_the_others)
{
    repo_make("echo old > a");
    const char *kept = repo_session("echo new > a");
    const char *id = repo_session("head -c 4M /dev/urandom > data");
    repo_turn(id, "rm data");
    cr_assert_gt(points_size_kib(), 4096);

    TROUPE_OK("rm", id);
    EVENTUALLY(points_size_kib() < 1024);
    TROUPE_OK("rewind", kept);
    ASSERT_TEXT(test_read("a"), "old\n");

    TROUPE_OK("rm", kept);
    EVENTUALLY(!*SH("ls \"$TROUPE_HOME/points\""));
}

HOST_TEST(points, a_large_untracked_file_stays_out_and_is_named_once)
{
    repo_make("truncate -s 17M tracked && truncate -s 16M fits");
    SH("git rm -q --cached fits && truncate -s 17M big.db");

    const char *id = repo_session("echo x >> big.db; echo x >> tracked; rm fits");
    repo_turn(id, "echo y >> big.db");

    const char *notices = NOTICES(id);
    cr_assert(test_count(notices, "big.db") == 1 && !strstr(notices, "tracked,"), "%s", notices);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("diff", id, "--stat"), 0)->err, "big.db");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("rewind", id, "--turn", "1"), 0)->err, "big.db");
    ASSERT_TEXT(SH("stat -c %s big.db tracked fits"), "17825796\n17825792\n16777216\n");
}

HOST_TEST(points, troupes_own_files_are_in_none_wherever_they_lie)
{
    host_use_home(test_path("state/troupe"));
    HOST_CONFIG("{}");
    repo_make("echo old > a && echo '!*' > .gitignore");

    const char *id = repo_session("echo new > a; echo '{ }' > state/troupe/config.json");
    ASSERT_TEXT(CHANGES(id), "-old|+new");
    const char *later = PROMPT("hello");
    ASSERT_EXIT(TROUPE("wait", later), 0);
    ASSERT_TEXT(TROUPE_OK("rewind", id, "--files"), "Rewound the files to before turn 1\n  a\n");

    host_crash_all();
    ASSERT_TEXT(SH("cat a state/troupe/config.json"), "old\n{ }\n");
    ASSERT_TEXT(dig_text(host_show(later), "last_turn.status"), "completed");
}
