/* Starting the host, and telling a process that is hung or broken from one that is well. */
#include "proto/os/file.h"
#include "proto/wire/limits.h"
#include "tests/e2e/scene.h"

#include <sys/stat.h>

enum { RACER_COUNT = 8 };

static void race_to_start(void)
{
    command_t *runs[RACER_COUNT];
    for (size_t i = 0; i < RACER_COUNT; i++)
        runs[i] = TROUPE_START("run", "go");
    for (size_t i = 0; i < RACER_COUNT; i++)
        ASSERT_TEXT(ASSERT_EXIT(runs[i], 0)->out, "done\n");
    TROUPE_OK("up");
    cr_assert_eq(host_process_count(NULL), json_count(host_actors()));
}

HOST_TEST(supervision, eight_commands_that_race_to_start_it_get_one_host_cold_and_after_a_kill)
{
    race_to_start();
    ASSERT_TEXT(test_read(host_path("logs/supervisor.log")), "");

    host_crash_all();

    race_to_start();
    cr_assert_eq(model_request_count(), 2 * RACER_COUNT);
}

HOST_TEST(supervision, an_actor_that_crashes_is_replaced_and_the_log_says_so)
{
    TROUPE_OK("up");

    host_signal("files", SIGABRT);

    EVENTUALLY(strstr(test_read(host_path("logs/supervisor.log")), "files has died of a signal"));
    TROUPE_OK("run", "go");
}

HOST_TEST(supervision, a_home_too_deep_for_a_socket_path_works_and_recovers)
{
    host_use_home(test_outside(FORMAT("%0200d/a b/%0200d", 1, 2)));
    const char *session = scene_in_command();

    host_crash("broker");
    host_crash_all();

    scene_finish_command(session);
    TROUPE_OK("down");
    cr_assert_eq(host_process_count(NULL), 0);
}

HOST_TEST(supervision, a_hung_executor_is_killed_and_its_turn_goes_on)
{
    const char *session = scene_in_command();
    const char *name = host_busy_executor();
    const char *others = host_pids_except(name);

    pid_t hung = host_signal(name, SIGSTOP);

    EVENTUALLY(!pid_is_alive(hung));
    scene_finish_command(session);
    cr_assert_eq(scene_interruptions(session), 1);
    ASSERT_TEXT(host_pids_except(name), others);
}

static void hang_until_replaced(const char *name)
{
    const char *session = scene_in_stream();
    const char *others = host_pids_except(name);

    pid_t hung = host_signal(name, SIGSTOP);

    scene_run_another();
    cr_assert_not(pid_is_alive(hung));
    scene_release();
    TROUPE_OK("wait", session);
    cr_assert_eq(scene_interruptions(session), 0);
    ASSERT_TEXT(host_pids_except(name), others);
}

HOST_TEST(supervision, a_stuck_broker_is_replaced_and_gets_nobody_else_killed)
{
    hang_until_replaced("broker");
}

HOST_TEST(supervision, a_hung_registry_is_replaced_and_costs_no_turn_its_executor)
{
    hang_until_replaced("registry");
}

HOST_TEST(supervision, a_suspended_machine_wakes_with_every_process_and_turn_as_it_was)
{
    const char *session = scene_in_stream();
    const char *before = host_pids_except(NULL);
    pid_list_t everyone = family_list(test_arena(), NULL);

    LIST_EACH (pid, &everyone)
        kill(*pid, SIGSTOP);
    usleep((PROBE_MISS_COUNT_MAX + 2) * PROBE_EVERY_MS * 1000); /* the suspension itself */
    LIST_EACH (pid, &everyone)
        kill(*pid, SIGCONT);

    scene_run_another();
    scene_release();
    TROUPE_OK("wait", session);
    cr_assert_eq(scene_interruptions(session), 0);
    ASSERT_TEXT(host_pids_except(NULL), before);
}

HOST_TEST(supervision, kills_are_counted_in_status_and_never_taken_for_a_crash_loop)
{
    TROUPE_OK("up");

    for (int i = 0; i < 12; i++)
        host_crash("shell");

    ASSERT_TEXT(dig_text(host_actor("shell"), "restarts"), "12");
    ASSERT_TEXT(dig_text(host_actor("shell"), "trouble"), "null");
    ASSERT_TEXT(dig_text(host_actor("files"), "restarts"), "0");
}

HOST_TEST(supervision, a_crash_loop_shows_in_status_with_its_cause_and_ends_when_that_does)
{
    TROUPE_OK("up", .program = scene_install());
    const char *others = host_pids_except("files");
    file_remove_tree(scene_installed("files"));
    test_write(scene_installed("files"), "#!/bin/sh\necho 'a library is missing' >&2; exit 1\n");
    chmod(scene_installed("files"), 0755);

    host_kill("files");

    EVENTUALLY(strstr(TROUPE("status")->out, "a library is missing"));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("up"), 1)->err, "a library is missing");
    scene_install();
    EVENTUALLY(TROUPE("up")->exit == 0);
    ASSERT_TEXT(host_pids_except("files"), others);
    scene_run_another();
}
