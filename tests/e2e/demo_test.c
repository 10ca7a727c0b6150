/* `troupe demo`, which is the first thing that a user runs. */
#include "tests/support/host.h"

static void assert_nothing_is_left(void)
{
    cr_assert_eq(host_process_count(NULL), 0);
    ASSERT_TEXT(SH("ls -A . tmp"), ".:\ntmp\n\ntmp:\n");
    cr_assert_not(test_exists(host_home()->folder));
    cr_assert_eq(model_request_count(), 0, "it used the user's own model");
}

static command_t *start_demo(const char *variable)
{
    SH("mkdir tmp");
    command_setenv("TMPDIR", test_path("tmp"));
    return TROUPE_START("demo", .env = {variable});
}

HOST_TEST(demo, fixes_the_test_through_two_kills_and_leaves_nothing_behind)
{
    command_t *demo = ASSERT_EXIT(start_demo(NULL), 0);

    static const char *const story[] = {"is scripted",
                                        "FAIL: Hello World",
                                        "2 tests passed",
                                        "kill -9",
                                        "Server restarted",
                                        "released 1.0.1",
                                        "FAIL: CHANGES",
                                        "The check passes, after 2 rounds",
                                        "yes  release.sh ran once"};
    const char *rest = demo->err;
    for (size_t i = 0; i < ARRAY_COUNT(story); i++) {
        ASSERT_HAS(rest, story[i]);
        rest = strstr(rest, story[i]);
    }
    assert_nothing_is_left();
}

HOST_TEST(demo, tidies_up_after_ctrl_c_in_mid_command)
{
    command_t *demo = start_demo(NULL);
    AWAIT_ERR(demo, "sh release.sh");

    kill(demo->pid, SIGINT);

    ASSERT_EXIT(demo, 130);
    assert_nothing_is_left();
}

HOST_TEST(demo, fails_if_the_tests_do_not_really_pass)
{
    const char *path =
        SH("mkdir ../bin && ln -s /bin/false ../bin/tr && printf PATH=%s \"$HOME/bin:$PATH\"");

    command_t *demo = ASSERT_EXIT(start_demo(path), 1);

    ASSERT_HAS(demo->err, "NO   the project's tests pass");
    assert_nothing_is_left();
}
