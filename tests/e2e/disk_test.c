/* A disk that is full. */
#include "tests/e2e/scene.h"

#include <sys/stat.h>

/* More than a store has in free pages, so that saving it takes room on the disk. */
static const char *large_text(void)
{
    return FORMAT("%0*d", MIB, 7);
}

static void put_home_on_a_small_disk(void)
{
    cr_assert_eq(mkdir(host_home()->folder, 0700), 0);
    test_mount_tmpfs(host_home()->folder, "size=32m");
}

static void fill_the_disk(void)
{
    SH("! cat /dev/zero >> \"$TROUPE_HOME/ballast\"");
}

static void make_room(void)
{
    cr_assert_eq(unlink(host_path("ballast")), 0);
}

HOST_TEST(full_disk, down_stops_the_host_and_says_if_it_may_not_stay_down)
{
    cr_assert_eq(mkdir(host_home()->folder, 0700), 0);
    test_mount_tmpfs(host_home()->folder, "size=32m,nr_inodes=300");
    TROUPE_OK("run", "go");
    SH("cd \"$TROUPE_HOME\"; mkdir ballast; cd ballast; ! touch $(seq 300) 2>/dev/null");

    command_t *down = ASSERT_EXIT(TROUPE("down"), 1);

    ASSERT_HAS(down->err, "may start it again");
    cr_assert_eq(home_pid(test_arena(), host_home(), "supervisor"), 0);
    SH("rm -r \"$TROUPE_HOME/ballast\"");
    TROUPE_OK("down");
}

HOST_TEST(full_disk, refuses_a_prompt_with_the_cause_and_kills_nobody_and_works_once_there_is_room)
{
    put_home_on_a_small_disk();
    TROUPE_OK("up");
    TROUPE_OK("run", "--name", "old", "go");
    const char *pids = host_pids_except(NULL);
    fill_the_disk();

    command_t *run = TROUPE("run", "--detach", "-s", "old", "-", .input = large_text());

    ASSERT_TEXT(ASSERT_EXIT(run, 1)->out, "");
    ASSERT_HAS(run->err, "is full");
    ASSERT_LACKS(run->err, "goes on");
    ASSERT_HAS(TROUPE_OK("ls"), "old");
    make_room();
    TROUPE_OK("run", "-s", "old", "again");
    ASSERT_TEXT(pluck(host_events("old"), "prompt", "text"), "go again");
    ASSERT_TEXT(host_pids_except(NULL), pids);
}

HOST_TEST(full_disk, leaves_no_executor_waiting_for_the_turn_of_a_refused_prompt)
{
    put_home_on_a_small_disk();
    TROUPE_OK("run", "--name", "old", "go");
    fill_the_disk();

    ASSERT_EXIT(TROUPE("run", "--detach", "-s", "old", "-", .input = large_text()), 1);

    TROUPE_OK("restart", "executor-1");
    TROUPE_OK("restart", "executor-2");
    cr_assert_eq(model_request_count(), 1);
}

static command_t *run_into_a_full_disk(void)
{
    put_home_on_a_small_disk();
    MODEL_SCRIPT("[{'chunks':['first',{'wait':'go'},%s]}]", large_text());
    command_t *run = TROUPE_START("run", "--name", "talk", "go");
    AWAIT_OUT(run, "first");
    fill_the_disk();
    scene_release();
    return run;
}

HOST_TEST(full_disk, holds_a_turn_up_and_says_so_and_loses_none_of_the_reply)
{
    command_t *run = run_into_a_full_disk();

    AWAIT_ERR(run, "is full");
    command_t *wait = TROUPE_START("wait", "talk");
    AWAIT_ERR(wait, "is full; free some space. The turn goes on");
    ASSERT_TEXT(scene_endings("talk"), "");
    make_room();
    ASSERT_EXIT(wait, 0);

    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, FORMAT("first%s\n", large_text()));
    cr_assert_eq(model_request_count(), 1);
}

/* A full disk may hold up a keeper's stream too, so the user must hear of it in any case. */
HOST_TEST(full_disk, is_told_of_even_while_the_registry_has_nothing_to_write)
{
    put_home_on_a_small_disk();
    MODEL_SCRIPT("[{'wait':'go','text':'Done'}]");
    command_t *run = TROUPE_START("run", "go");
    EVENTUALLY(model_request_count() == 1);

    fill_the_disk();

    AWAIT_ERR(run, "is full");
    ASSERT_HAS(TROUPE("status")->out, "is full");
    make_room();
    scene_release();
    ASSERT_EXIT(run, 0);
}

HOST_TEST(full_disk, still_lets_a_turn_be_stopped)
{
    command_t *run = run_into_a_full_disk();
    AWAIT_ERR(run, "is full");

    TROUPE_OK("stop", "talk");

    ASSERT_EXIT(run, 4);
}

HOST_TEST(full_disk, that_another_writer_keeps_full_still_lets_a_turn_be_stopped)
{
    put_home_on_a_small_disk();
    const char *session = scene_in_command();
    fill_the_disk();
    ASSERT_EXIT(TROUPE("run", "--detach", "-", .input = large_text()), 1);
    ASSERT_HAS(TROUPE_OK("log", session), "work");
    fill_the_disk();

    TROUPE_OK("stop", session);

    ASSERT_TEXT(scene_endings(session), "1 stopped user");
}

HOST_TEST(full_disk, still_lets_a_session_be_deleted_and_purged)
{
    command_t *run = run_into_a_full_disk();
    AWAIT_ERR(run, "is full");

    TROUPE_OK("rm", "--force", "talk");

    ASSERT_EXIT(run, 4);
    ASSERT_TEXT(TROUPE_OK("ls", "--json"), "[]\n");
    EVENTUALLY(json_count(host_events("--all")) == 0);
}

HOST_TEST(full_disk, does_not_keep_a_crashed_host_from_coming_back_to_be_read)
{
    put_home_on_a_small_disk();
    const char *session = scene_in_command();
    fill_the_disk();

    host_crash_all();

    ASSERT_HAS(TROUPE_OK("log", session), "work");
    make_room();
    scene_finish_command(session);
}

HOST_TEST(full_disk, at_the_first_start_is_a_plain_error)
{
    put_home_on_a_small_disk();
    fill_the_disk();

    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "go"), 1)->err, "full");

    make_room();
    scene_run_another();
}
