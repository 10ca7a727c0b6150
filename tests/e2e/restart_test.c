/* The two ways to end the host's processes on purpose: `restart`, which cuts nothing, and `down`.
 */
#include "proto/base/text.h"
#include "tests/e2e/scene.h"

#include <limits.h>

static size_t count_running_deleted_programs(void)
{
    size_t count = 0;
    json_object *actors = host_actors();
    for (size_t i = 0; i < json_count(actors); i++) {
        char program[PATH_MAX] = {0};
        const char *link = FORMAT("/proc/%s/exe", dig_text(json_at(actors, i), "pid"));
        cr_assert_gt(readlink(link, program, sizeof program - 1), 0);
        count += text_ends(program, "(deleted)");
    }
    return count;
}

HOST_TEST(restart, picks_up_new_programs_and_leaves_a_command_running)
{
    const char *troupe = scene_install();
    TROUPE_OK("up", .program = troupe);
    const char *session = scene_in_command();
    scene_install();
    cr_assert_eq(count_running_deleted_programs(), json_count(host_actors()));

    TROUPE_OK("restart", .program = troupe);

    cr_assert_eq(count_running_deleted_programs(), 0);
    scene_finish_command(session);
    cr_assert_eq(scene_interruptions(session), 0);
}

HOST_TEST(restart, lets_a_reply_finish_while_other_turns_go_on)
{
    MODEL_SCRIPT("{'talk':[" SLOW_TEXT "]}");
    TROUPE_OK("up");
    command_t *run = TROUPE_START("run", "talk");
    AWAIT_OUT(run, "Hel");
    const char *name = host_busy_executor();
    pid_t executor = host_pid(name);
    pid_t supervisor = host_pid("supervisor");

    command_t *restart = TROUPE_START("restart");
    EVENTUALLY(!pid_is_alive(supervisor));
    scene_run_another();

    AWAIT_ERR(restart, ARENA_CONCAT(test_arena(), "Waiting for ", name));
    AWAIT_ERR(restart, ": talk");
    cr_assert(pid_is_alive(executor));
    scene_release();
    ASSERT_EXIT(restart, 0);
    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, "Hello\n");
    ASSERT_LACKS(run->err, "Server restarted");
    cr_assert_not(pid_is_alive(executor));
    cr_assert_eq(model_request_count(), 2);
}

/* G7 */
HOST_TEST(restart, of_one_name_replaces_only_that_even_if_it_is_hung)
{
    const char *session = scene_in_command();
    const char *others = host_pids_except("registry");
    pid_t old = host_signal("registry", SIGSTOP);

    TROUPE_OK("restart", "registry");

    cr_assert_not(pid_is_alive(old));
    ASSERT_TEXT(host_pids_except("registry"), others);
    scene_finish_command(session);
}

/* G9, G19 */
HOST_TEST(down, leaves_no_process_of_a_wedged_host_and_the_turn_goes_on_at_the_next_start)
{
    const char *session = scene_in_command();
    pid_list_t everyone = family_list(test_arena(), command_is_warden);
    LIST_EACH (pid, &everyone)
        if (*pid != model_pid())
            kill(*pid, SIGSTOP);

    ASSERT_HAS(ASSERT_EXIT(TROUPE("down"), 0)->err, "Waiting for 1 running command");

    cr_assert_eq(host_process_count(NULL), 0);
    ASSERT_EXIT(TROUPE("status"), 1);
    TROUPE_OK("wait", session);
    ASSERT_TEXT(pluck(host_events(session), "tool.finished", "status"), "cancelled");
    ASSERT_TEXT(test_read("runs"), "x\n");
    cr_assert_eq(scene_interruptions(session), 1);
}

/* G19 */
HOST_TEST(down, ends_the_commands_of_a_host_that_is_dead_already)
{
    scene_in_command();
    host_crash_all();

    TROUPE_OK("down");

    cr_assert_eq(host_process_count(NULL), 0);
}

/* G9 */
HOST_TEST(down, is_not_undone_by_a_follower_which_waits_for_the_next_start)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    command_t *run = TROUPE_START("run", "go");
    AWAIT_OUT(run, "Hel");

    TROUPE_OK("down");

    for (int look = 0; look < 50; look++)
        ASSERT_EXIT(TROUPE("status"), 1);
    cr_assert_eq(host_process_count(NULL), 1);
    scene_release();
    TROUPE_OK("up");
    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, "Hel\nHello\n");
    cr_assert_eq(test_count(run->err, "Server restarted"), 1, "%s", run->err);
}
