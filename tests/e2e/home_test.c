/* Homes that are copied, moved and deleted. */
#include "tests/e2e/inspect.h"
#include "tests/e2e/repo.h"
#include "tests/e2e/scene.h"

#define IN_COPY .env = {FORMAT("TROUPE_HOME=%s", test_outside("copy"))}

/* A home that the released build used last has no note of its place. */
static void copy_home(bool has_note)
{
    if (!has_note)
        SH("rm ../home/place");
    SH("cp -a ../home ../copy || test -d ../copy/state"); /* a running host's files come and go */
}

static void assert_copy_refuses(void)
{
    static const char *const commands[] = {"ls", "up", "down", "restart", "gc"};
    for (size_t i = 0; i < ARRAY_COUNT(commands); i++)
        ASSERT_REFUSED(TROUPE(commands[i], IN_COPY), "troupe adopt");
}

static void move_home(void)
{
    SH("mv ../home ../moved");
    host_use_home(test_outside("moved"));
}

/* The session "job", with one file committed in its worktree and one not. */
static void work_in_worktree(void)
{
    repo_make("echo a > a.txt; git config user.name T; git config user.email t@example.invalid");
    TROUPE_OK("run", "--worktree", "--name", "job", "--shell",
              "echo one > one.txt; git add .; git commit -qm one; echo two > two.txt");
}

static void copy_leaves_command_alone(bool has_note)
{
    const char *id = scene_in_command();
    const char *pids = host_pids_except(NULL);
    copy_home(has_note);

    assert_copy_refuses();

    ASSERT_TEXT(host_pids_except(NULL), pids);
    scene_finish_command(id);
}

HOST_TEST(copy, refuses_and_leaves_the_originals_command_alone)
{
    copy_leaves_command_alone(true);
}

HOST_TEST(copy, is_told_by_its_open_turn_if_it_has_no_note)
{
    copy_leaves_command_alone(false);
}

HOST_TEST(copy, is_told_by_its_worktree_if_it_has_no_note)
{
    work_in_worktree();
    TROUPE_OK("down");
    copy_home(false);
    SH("rm -f ../copy/vault/*");

    assert_copy_refuses();
}

HOST_TEST(copy, of_hard_links_neither_ends_the_original_nor_is_adopted)
{
    TROUPE_OK("run", "hello");
    const char *pids = host_pids_except(NULL);
    SH("cp -al ../home ../copy || test -d ../copy/state");

    assert_copy_refuses();
    ASSERT_REFUSED(TROUPE("adopt", IN_COPY), "hard links");

    ASSERT_TEXT(host_pids_except(NULL), pids);
}

HOST_TEST(copy, is_still_one_when_its_original_runs_somewhere_else)
{
    TROUPE_OK("run", "hello");
    TROUPE_OK("down");
    copy_home(true);
    move_home();
    TROUPE_OK("up");

    assert_copy_refuses();
}

HOST_TEST(copy, once_adopted_has_its_turn_stopped_while_the_originals_goes_on)
{
    const char *id = scene_in_command();
    copy_home(true);

    TROUPE_OK("adopt", IN_COPY);

    ASSERT_EXIT(TROUPE("wait", id, IN_COPY), 4);
    TROUPE_OK("down", IN_COPY);
    ASSERT_HAS(TROUPE_OK("ls", IN_COPY), id);
    cr_assert_eq(model_request_count(), 1);
    scene_finish_command(id);
}

HOST_TEST(copy, once_adopted_keeps_its_worktrees_work_on_a_branch_of_its_own)
{
    work_in_worktree();
    copy_home(true);
    const char *original = inspect_folder("job");
    const char *look = FORMAT("cd %s; git rev-parse troupe/job; git for-each-ref refs/troupe; "
                              " git status --short --branch",
                              original);
    const char *before = SH(look);

    TROUPE_OK("adopt", IN_COPY);
    ASSERT_TEXT(TROUPE_OK("run", "-s", "job", "--shell", "git status --short", IN_COPY),
                "?? two.txt\n");
    TROUPE_OK("run", "-s", "job", "--shell", "echo 3 > three.txt; git add .; git commit -qm three",
              IN_COPY);
    TROUPE_OK("merge", "job", IN_COPY);
    TROUPE_OK("rm", "job", IN_COPY);
    TROUPE_OK("gc", IN_COPY);

    ASSERT_TEXT(SH("cat one.txt two.txt three.txt"), "one\ntwo\n3\n");
    ASSERT_TEXT(SH(look), before);
    TROUPE_OK("merge", "job");
}

HOST_TEST(copy, once_adopted_does_not_start_with_a_damaged_note_or_replace_it)
{
    TROUPE_OK("run", "--name", "job", "hello");
    TROUPE_OK("down");
    copy_home(true);
    TROUPE_OK("adopt", IN_COPY);
    TROUPE_OK("down", IN_COPY);
    SH("mv ../copy/place ../place; echo rubbish > ../copy/place");

    ASSERT_REFUSED(TROUPE("gc", IN_COPY), "place is damaged");

    ASSERT_TEXT(SH("cat ../copy/place"), "rubbish\n");
    SH("mv ../place ../copy/place");
    ASSERT_HAS(TROUPE_OK("ls", IN_COPY), "job");
    TROUPE_OK("down", IN_COPY);
}

HOST_TEST(home, by_another_spelling_or_restored_in_place_is_no_copy)
{
    const char *id = scene_in_stream();
    const char *pids = host_pids_except(NULL);
    SH("ln -s home ../copy");
    ASSERT_HAS(TROUPE_OK("ls", IN_COPY), id);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("adopt", IN_COPY), 0)->err, "no copy");
    ASSERT_TEXT(host_pids_except(NULL), pids);

    TROUPE_OK("down");
    SH("mv ../home ../old; cp -a ../old ../home");
    scene_release();
    ASSERT_EXIT(TROUPE("wait", id), 0);
}

static void assert_worktree_followed(void)
{
    const char *cwd = inspect_folder("job");
    ASSERT_HAS(cwd, test_outside("moved/worktrees/"));
    ASSERT_HAS(SH("git worktree prune; git worktree list"), cwd);
    ASSERT_TEXT(dig_text(TROUPE_JSON("show", "--json", .cwd = cwd), "name"), "job");
    ASSERT_EXIT(TROUPE("rm", "job"), 1);
    TROUPE_OK("run", "-s", "job", "--shell", "echo three >> two.txt");
    TROUPE_OK("merge", "job");
    ASSERT_TEXT(SH("cat one.txt two.txt"), "one\ntwo\nthree\n");
}

HOST_TEST(home, moved_to_another_file_system_keeps_its_worktree_beside_a_new_home_at_the_old_path)
{
    work_in_worktree();
    TROUPE_OK("down");
    SH("cp -a ../home ../moved; rm -r ../home");
    TROUPE_OK("run", "hello");

    host_use_home(test_outside("moved"));

    assert_worktree_followed();
}

HOST_TEST(home, moved_under_a_running_host_keeps_its_worktree)
{
    work_in_worktree();

    move_home();

    assert_worktree_followed();
    cr_assert_not(test_exists("../home"));
}

HOST_TEST(home, moved_brings_its_host_down_and_its_turn_goes_on_at_the_new_place)
{
    const char *id = scene_in_command();

    move_home();

    EVENTUALLY(host_process_count("/libexec/") + host_process_count("sleep") == 0);
    cr_assert_not(test_exists("../home"));
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(test_read("runs"), "x\n");
}

HOST_TEST(home, adopted_or_moved_has_its_own_submodule_in_a_worktree)
{
    repo_make("git init -q ../lib; git -C ../lib -c user.name=t -c user.email=t@t commit -qm one "
              "--allow-empty; git -c protocol.file.allow=always submodule -q add ../lib deps/lib");
    TROUPE_OK("run", "--worktree", "--name", "job", "--shell",
              "git -c protocol.file.allow=always submodule -q update --init");
    TROUPE_OK("down");
    copy_home(true);
    const char *look = "git status -s; git -C deps/lib branch --show-current; "
                       "git -C deps/lib rev-parse --show-toplevel";

    TROUPE_OK("adopt", IN_COPY);
    TROUPE_OK("run", "-s", "job", "--shell", "git -C deps/lib switch -qc copys", IN_COPY);
    move_home();

    ASSERT_HAS(TROUPE_OK("run", "-s", "job", "--shell", look, IN_COPY),
               FORMAT("copys\n%s", test_outside("copy/worktrees/")));
    ASSERT_TEXT(TROUPE_OK("run", "-s", "job", "--shell", look),
                FORMAT("%s/deps/lib\n", inspect_folder("job")));
}

static void delete_home_and_await_the_end(void)
{
    SH("until rm -rf ../home; do :; done");
    EVENTUALLY(host_process_count("/libexec/") + host_process_count("sleep") == 0);
    cr_assert_not(test_exists("../home"));
}

HOST_TEST(home, deleted_ends_its_host_its_command_and_its_follower)
{
    command_t *follower = TROUPE_START("log", "--follow", scene_in_command());
    AWAIT_OUT(follower, "bash");

    delete_home_and_await_the_end();

    ASSERT_REFUSED(follower, "moved or deleted");
    cr_assert_not(test_exists("../home"));
}

HOST_TEST(home, deleted_ends_all_though_there_is_no_supervisor)
{
    scene_in_command();
    host_kill("supervisor");

    delete_home_and_await_the_end();
}

HOST_TEST(home, deleted_is_not_made_again_by_the_work_on_a_point_or_a_worktree)
{
    repo_make("echo old > a");
    const char *path = repo_path_with("case \"$*\" in *core.excludesFile*|*'update-ref --stdin'*) "
                                      "until rm -rf \"$TROUPE_HOME\"; do :; done;; esac");
    static const char *const places[] = {"--name=plain", "--worktree"};
    for (size_t i = 0; i < ARRAY_COUNT(places); i++) {
        ASSERT_REFUSED(TROUPE("run", places[i], "--shell", "true", .env = {path}),
                       "moved or deleted");

        EVENTUALLY(host_process_count("/libexec/") == 0);
        cr_assert_not(test_exists("../home"));
    }
}
