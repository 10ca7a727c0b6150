/* The harness itself: the other tests are worth only as much as these hold. */
#include "tests/support/host.h"

#include <stdlib.h>

HOST_TEST(harness, a_command_gets_its_input_folder_and_environment_and_nothing_else)
{
    test_write("sub/name", "here\n");
    setenv("LEAKED", "yes", 1);

    command_t *run = TROUPE("-c", "cat - name; echo $A$LEAKED$LANG >&2; exit 7", .program = "sh",
                            .input = "in\n", .cwd = "sub", .env = {"A=b", "LANG"});

    ASSERT_EXIT(run, 7);
    ASSERT_TEXT(run->out, "in\nhere\n");
    ASSERT_TEXT(run->err, "b\n");
}

HOST_TEST(harness, a_terminal_echoes_and_turns_ctrl_c_into_a_signal)
{
    command_t *cat = TROUPE_START(NULL, .program = "cat", .pty = true);

    command_type(cat, "hello\r");
    AWAIT_OUT(cat, "hello\r\nhello\r\n");
    command_type(cat, "\003");

    ASSERT_EXIT(cat, 128 + SIGINT);
}

HOST_TEST(harness, a_wipe_finds_a_daemon_that_left_its_parent_and_session)
{
    SH("setsid sleep 987 &");
    EVENTUALLY(host_process_count("sleep 987") == 1);

    host_wipe();

    cr_assert_eq(host_process_count(NULL), 0);
    cr_assert(pid_is_alive(model_pid()));
}

HOST_TEST(harness, a_warden_kills_all_below_it_when_its_parent_is_killed)
{
    command_t *parent =
        TROUPE_START("-c", "\"$0\" sh -c 'setsid sleep 987 & touch up' 3>/dev/null; exit",
                     WARDEN_PROGRAM, .program = "sh");
    EVENTUALLY(test_exists("up"));

    kill(parent->pid, SIGKILL);

    EVENTUALLY(host_process_count(NULL) == 0);
}
