/* What `troupe run` makes of its stdin. */
#include "tests/support/host.h"

#include <sys/ioctl.h>

/* A line of sh in which "$0" is troupe. */
#define SCRIPT(line) TROUPE("-c", line, TROUPE_PROGRAM, .program = "sh")

/* The latest session's first prompt. */
static json_object *latest_prompt(void)
{
    return host_await(dig_text(TROUPE_JSON("show", "--json"), "id"), "prompt", 1);
}

/* The texts that this script has attached to its prompt. */
static const char *attached_by(const char *script)
{
    ASSERT_LACKS(ASSERT_EXIT(SCRIPT(script), 0)->err, "silent");
    return pluck(dig(latest_prompt(), "attachments"), NULL, "text");
}

static void await_read(const command_t *run)
{
    int unread = 0;
    EVENTUALLY(ioctl(run->input_fd, FIONREAD, &unread) == 0 && unread == 0);
}

HOST_TEST(stdin, a_pipe_or_file_is_attached_once)
{
    test_write("patch", "the patch");

    ASSERT_TEXT(attached_by("cat patch | \"$0\" run review this"), "the patch");
    ASSERT_HAS(model_heard(-1, "user"), "review this");
    ASSERT_HAS(model_heard(-1, "user"), "the patch");
    ASSERT_TEXT(attached_by("\"$0\" run review < patch"), "the patch");
    ASSERT_TEXT(attached_by("\"$0\" run --detach < patch"), "the patch");
    ASSERT_TEXT(attached_by("printf more | \"$0\" run -f patch review"), "the patch more");
    ASSERT_TEXT(attached_by("cat patch | \"$0\" run -f - review"), "the patch");
    ASSERT_TEXT(attached_by("\"$0\" run -f /dev/stdin review < patch"), "the patch");
    ASSERT_TEXT(attached_by("\"$0\" run review - < patch"), "");
    ASSERT_TEXT(dig_text(latest_prompt(), "text"), "review the patch");
}

HOST_TEST(stdin, a_socket_is_read_to_its_end_even_if_it_does_not_block)
{
    test_write("feed.py", "import fcntl, socket, subprocess, sys, termios, time\n"
                          "ours, theirs = socket.socketpair()\n"
                          "theirs.setblocking(False)\n"
                          "ours.sendall(b'first ')\n"
                          "run = subprocess.Popen([sys.argv[1], 'run', 'review'], stdin=theirs)\n"
                          "while any(fcntl.ioctl(theirs, termios.FIONREAD, bytes(4))):\n"
                          "    time.sleep(0.01)\n"
                          "ours.sendall(b'second')\n"
                          "ours.close()\n"
                          "sys.exit(run.wait())\n");

    ASSERT_TEXT(attached_by("/usr/bin/python3 feed.py \"$0\""), "first second");
}

HOST_TEST(stdin, one_that_is_empty_closed_or_a_device_attaches_nothing)
{
    ASSERT_TEXT(attached_by("true | \"$0\" run hello"), "");
    ASSERT_TEXT(attached_by(": > empty; \"$0\" run hello < empty"), "");
    ASSERT_TEXT(attached_by("\"$0\" run hello <&-"), "");
    ASSERT_TEXT(attached_by("\"$0\" run hello < /dev/zero"), "");
    ASSERT_LACKS(TROUPE_OK("run", "hello", .pty = true), "silent");
    ASSERT_HAS(ASSERT_EXIT(SCRIPT("true | \"$0\" run"), 2)->err, "the prompt is empty");
}

HOST_TEST(stdin, a_silent_pipe_is_left_with_a_notice)
{
    command_t *run = TROUPE("run", "hello", .open_input = true);

    ASSERT_HAS(ASSERT_EXIT(run, 0)->err, "stdin was silent for 3 s");
    ASSERT_TEXT(model_heard(-1, "user"), "hello");
}

HOST_TEST(stdin, no_stdin_and_shell_leave_it_to_the_loop_around_them)
{
    const char *loop = "seq 4 | while read n; do \"$0\" run --no-stdin --detach $n >/dev/null && "
                       "read n && \"$0\" run --shell echo $n; done";

    ASSERT_TEXT(ASSERT_EXIT(SCRIPT(loop), 0)->out, "2\n4\n");
}

HOST_TEST(stdin, too_much_is_refused_and_ctrl_c_sends_nothing)
{
    ASSERT_HAS(ASSERT_EXIT(SCRIPT("yes | \"$0\" run review"), 1)->err,
               "stdin takes the prompt over the limit");

    command_t *run = TROUPE_START("run", "review", .open_input = true);
    command_type(run, "the first half");
    await_read(run);
    kill(run->pid, SIGINT);

    ASSERT_EXIT(run, 130);
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 0);
}
