/* G32 and G33: restore points, and the diffs between them. */
#include "tests/e2e/repo.h"

#define CHANGES(...) repo_changes(TROUPE_OK("diff", __VA_ARGS__))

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
    for (int step = 0; !step || repo_killed(); step++) {
        test_write("n", arena_printf(test_arena(), "before %d\n", step));
        const char *turn = arena_printf(test_arena(), "%d", step + 2);

        TROUPE_OK("run", "-s", id, "--shell", "echo after > n", .env = {repo_path_killing(step)});

        ASSERT_TEXT(CHANGES(id, "--turn", turn),
                    arena_printf(test_arena(), "-before %d|+after", step));
    }
    ASSERT_TEXT(pluck(host_events(id), "notice", "text"), "");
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

HOST_TEST(points, g32_a_private_index_whose_objects_have_gone_is_made_anew)
{
    repo_make("echo a > a");
    test_write("loose", "old\n");
    const char *id = repo_session("true");
    SH("git for-each-ref --format='delete %(refname)' refs/troupe | git update-ref --stdin && "
       "git gc -q --prune=now");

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
                            .env = {repo_path_with("echo 'out of order' >&2; exit 1")});
    EVENTUALLY(!strcmp(test_read("a"), "new\n"));
    host_crash_all();
    test_write("../go", "");

    ASSERT_EXIT(TROUPE("wait", id), 0);
    const char *notices = pluck(host_events(id), "notice", "text");
    cr_assert_eq(test_count(notices, "No restore point"), 1);
    ASSERT_HAS(notices, "out of order");
    ASSERT_REFUSED(TROUPE("rewind", id), "could not be taken");
    TROUPE_OK("rewind", id, "--chat");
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
    const char *other = repo_session("true");

    ASSERT_TEXT(pluck(host_events(other), "turn.saved", "shared"), id);
    ASSERT_LACKS(pluck(host_events(id), "turn.saved", "shared"), id);
    cr_assert_eq(test_count(TROUPE_OK("log", "--all"), "turn.saved"), 3);
    ASSERT_REFUSED(TROUPE("rewind", id), "subagent");
    test_write("../go", "");
    host_await(id, "turn.ended", 3);
    TROUPE_OK("rewind", id, "--turn", "1");
    ASSERT_TEXT(test_read("a"), "old\n");
}
