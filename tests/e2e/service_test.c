/* The systemd units as they are installed, and the signals with which they drive the host. */
#include "tests/e2e/scene.h"

#define HOST_UNIT "lib/systemd/user/troupe.service"
#define WEB_UNIT "lib/systemd/user/troupe-web.service"
#define POOL_UNIT "lib/systemd/system/troupe-executor@.service"

HOST_TEST(service, the_installed_units_are_sound_and_name_the_installed_program)
{
    SH("cmake --install \"$0\" --prefix \"$PWD\"", BUILD_FOLDER);
    ASSERT_HAS(test_read(HOST_UNIT), test_path("bin/troupe"));
    ASSERT_HAS(test_read(WEB_UNIT), test_path("bin/troupe"));
    ASSERT_HAS(test_read(POOL_UNIT), test_path("bin/troupe"));

    /* It only warns of a setting that it does not know. */
    ASSERT_TEXT(
        SH("XDG_RUNTIME_DIR=$TMPDIR systemd-analyze verify --user " HOST_UNIT " " WEB_UNIT " 2>&1"),
        "");
    ASSERT_TEXT(SH("systemd-analyze verify " POOL_UNIT " 2>&1"), "");
}

HOST_TEST(service, the_installed_program_finds_its_page_and_says_so_if_that_is_not_whole)
{
    SH("cmake --install \"$0\" --prefix \"$PWD\"", BUILD_FOLDER);
    cr_assert_not(test_exists("share/troupe/web/types.d.ts"));
    command_t *web = TROUPE_START("web", "--port", "0", .program = test_path("bin/troupe"));
    AWAIT_OUT(web, "#code=");
    kill(web->pid, SIGTERM);
    ASSERT_EXIT(web, 0);

    unlink(test_path("share/troupe/web/index.html"));

    web = TROUPE("web", "--port", "0", .program = test_path("bin/troupe"));
    ASSERT_HAS(ASSERT_EXIT(web, 1)->err, "install troupe again");
}

HOST_TEST(service, a_staged_unit_names_the_prefix_and_not_the_stage)
{
    SH("DESTDIR=$PWD cmake --install \"$0\" --prefix '/opt/my 100%/'", BUILD_FOLDER);

    ASSERT_HAS(test_read("opt/my 100%/" HOST_UNIT), "ExecStart=\"/opt/my 100%%/bin/troupe\" up");
    cr_assert(test_exists("opt/my 100%/share/zsh/site-functions/_troupe"));
}

HOST_TEST(service, a_restart_leaves_the_host_and_its_commands_running_and_a_stop_ends_them)
{
    const char *unit = test_read(SOURCE_FOLDER "/tools/package/troupe.service.in");
    ASSERT_HAS(unit, "\nKillMode=process\n");
    ASSERT_HAS(unit, "\nRestartKillSignal=SIGHUP\n");
    command_t *service = TROUPE_START("up", "--foreground");
    AWAIT_ERR(service, "is up");
    const char *session = scene_in_command();
    const char *pids = host_pids_except(NULL);

    kill(service->pid, SIGHUP);
    command_wait(service);
    service = TROUPE_START("up", "--foreground");
    AWAIT_ERR(service, "is up");

    ASSERT_TEXT(host_pids_except(NULL), pids);
    scene_finish_command(session);
    kill(service->pid, SIGTERM);
    ASSERT_EXIT(service, 0);
    cr_assert_eq(host_process_count(NULL), 0);
}
