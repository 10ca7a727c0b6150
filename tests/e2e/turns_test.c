/* The life of a turn when nothing crashes, as `run`, `wait`, `stop` and `answer` see it. */
#include "tests/support/host.h"

#include <fcntl.h>

#define ASKS_COLOUR                                                                                \
    "[{'calls':[{'name':'ask','input':{'question':'Which colour?','options':['red','blue']}}]}]"

HOST_TEST(turns, each_reply_streams_to_stdout_and_the_work_to_stderr)
{
    MODEL_SCRIPT(
        "[{'chunks':['Loo',{'wait':'go'},'king.'],'calls':["
        "{'name':'plan','input':{'entries':[{'content':'Test it','status':'in_progress'}]}},"
        "{'name':'bash','input':{'command':%s}}]}, %s]",
        SH_AWAIT("end") "; echo FAIL; exit 7", "Done.\n");
    command_t *run = TROUPE_START("run", "--mode", "auto", "go");
    AWAIT_OUT(run, "Loo");
    test_write("go", "");
    AWAIT_ERR(run, "bash until");
    test_write("end", "");

    ASSERT_TEXT(ASSERT_EXIT(run, 0)->out, "Looking.\nDone.\n");
    ASSERT_HAS(run->err, "[>] Test it");
    ASSERT_HAS(run->err, "    FAIL\n");
    ASSERT_HAS(run->err, "error, exit 7");
}

HOST_TEST(turns, a_cut_reply_stays_on_a_line_of_its_own)
{
    MODEL_SCRIPT("[[{'text':'half','cut':true}, 'whole']]");
    command_t *run = ASSERT_EXIT(TROUPE("run", "go"), 0);
    ASSERT_TEXT(run->out, "half\nwhole\n");
    ASSERT_HAS(
        run->err,
        dig_text(host_await(dig_text(TROUPE_JSON("show", "--json"), "id"), "notice", 1), "text"));
}

HOST_TEST(turns, control_bytes_pass_into_a_pipe_and_never_to_a_terminal)
{
    const char *raw = "a\033[?1049hb";
    MODEL_SCRIPT("[{'text':%s,'bash':%s}]", raw, "printf '\\033[?1049h' # \033[?1049h");
    command_t *piped = ASSERT_EXIT(TROUPE("run", "--mode", "auto", raw), 0);
    ASSERT_HAS(piped->out, raw);
    ASSERT_LACKS(piped->err, "\033");

    const char *shown = TROUPE_OK("run", "--mode", "auto", raw, .pty = true);
    ASSERT_HAS(shown, "a\\x1b[?1049hb");
    ASSERT_LACKS(shown, "\033[?");
    ASSERT_LACKS(TROUPE_OK("ls", .pty = true), "\033[?");
    ASSERT_LACKS(TROUPE_OK("show", .pty = true), "\033[?");
    ASSERT_LACKS(TROUPE_OK("run", "--shell", "printf '\\033[?1049h'", .pty = true), "\033[?");
}

/* G1 */
HOST_TEST(turns, a_repeated_key_is_the_same_prompt_and_shows_the_same_turn)
{
    MODEL_SCRIPT("[{'bash':'echo x >> runs'}, 'Done']");
    ASSERT_EXIT(TROUPE("run", "--name", "once", "--idempotency-key", "k", "go"), 3);
    TROUPE_OK("answer", "once", "allow");

    ASSERT_TEXT(TROUPE_OK("run", "--name", "once", "--idempotency-key", "k", "go"), "Done\n");
    ASSERT_EXIT(TROUPE("run", "--idempotency-key", "k", "other"), 1);
    ASSERT_TEXT(test_read("runs"), "x\n");
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 1);
}

/* G2, G3 */
HOST_TEST(turns, queued_prompts_run_in_order_and_each_client_sees_just_its_own)
{
    const char *id = PROMPT("--shell", (SH_AWAIT("go") "; echo A | tee -a order"));
    command_t *second = TROUPE_START("run", "-c", "--json", "--shell", "echo B >> order; false");
    AWAIT_ERR(second, "Queued behind turn 1");
    command_t *third = TROUPE_START("run", "-c", "--shell", "echo C | tee -a order");
    AWAIT_ERR(third, "Queued");
    ASSERT_TEXT(dig_text(host_show(id), "last_turn"), "{\"turn\":3,\"status\":\"queued\"}");
    kill(second->pid, SIGSTOP);
    test_write("go", "");

    ASSERT_TEXT(ASSERT_EXIT(third, 0)->out, "C\n");
    ASSERT_TEXT(test_read("order"), "A\nB\nC\n");
    kill(second->pid, SIGCONT);
    json_object *events = parse_lines(ASSERT_EXIT(second, 1)->out);
    ASSERT_TEXT(pluck(events, "turn.ended", "status"), "failed");
    cr_assert_eq(json_count(where(events, "turn", "2")), json_count(events));
}

/* G5 */
HOST_TEST(turns, a_start_that_fails_ends_its_turn_with_the_cause_and_blocks_nothing)
{
    test_write("sub/file", "");
    TROUPE_OK("run", "--name", "moved", "--cwd", "sub", "hi");
    SH("mv sub away");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "moved", "hi"), 1)->err, test_path("sub"));
    ASSERT_HAS(ASSERT_EXIT(TROUPE("wait", "moved"), 1)->err, test_path("sub"));
    SH("mv away sub");

    MODEL_SCRIPT("['', [{'status':401,'text':'key revoked'}, 'fine']]");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", "moved", "hi"), 1)->err, "key revoked");
    ASSERT_TEXT(TROUPE_OK("run", "-s", "moved", "hi"), "fine\n");
    ASSERT_HAS(dig_text(host_show("moved"), "last_error"), "key revoked");
}

/* G4, G6 */
HOST_TEST(turns, stop_returns_once_the_turns_have_ended_and_every_call_has_a_result)
{
    MODEL_SCRIPT("[{'calls':[{'name':'bash','input':{'command':'touch up; exec sleep 987'}},"
                 "{'name':'bash','input':{'command':'touch second'}}]}, 'Again']");
    command_t *run = TROUPE_START("run", "--mode", "auto", "--name", "busy", "go");
    EVENTUALLY(test_exists("up"));
    PROMPT("-c", "two");
    PROMPT("-c", "three");
    ASSERT_EXIT(TROUPE("wait", "--timeout", "0.05"), 124);
    ASSERT_EXIT(TROUPE("wait", "--timeout", "0"), 124);

    ASSERT_EXIT(TROUPE("stop", "--turn", "4"), 1);
    TROUPE_OK("stop", "--turn", "2");
    ASSERT_TEXT(pluck(host_events("busy"), "turn.ended", "turn"), "2");
    TROUPE_OK("stop");
    json_object *events = host_events("busy");
    ASSERT_TEXT(pluck(events, "turn.ended", "status"), "stopped stopped stopped");
    ASSERT_TEXT(pluck(events, "tool.finished", "status"), "cancelled cancelled");
    ASSERT_HAS(ASSERT_EXIT(run, 4)->err, "Interrupted");
    ASSERT_EXIT(TROUPE("wait"), 4);
    cr_assert_not(test_exists("second"));
    ASSERT_TEXT(TROUPE_OK("run", "-c", "go on"), "Again\n");
}

/* G6 */
HOST_TEST(turns, ctrl_c_stops_its_own_turn_and_no_other)
{
    MODEL_SCRIPT("{'talk':[{'text':'Well','hang':true}]}");
    command_t *first = TROUPE_START("run", "--name", "one", "talk", .pty = true);
    AWAIT_OUT(first, "Well");
    command_t *second = TROUPE_START("run", "-c", "queued");
    AWAIT_ERR(second, "Queued");
    PROMPT("-c", "--shell", "true");

    kill(second->pid, SIGINT);
    ASSERT_EXIT(second, 130);
    ASSERT_TEXT(pluck(host_events("one"), "turn.ended", "turn"), "2");
    command_type(first, "\003");
    ASSERT_HAS(ASSERT_EXIT(first, 130)->out, "Interrupted");
    TROUPE_OK("wait");
    ASSERT_TEXT(pluck(host_events("one"), "turn.ended", "status"), "stopped stopped completed");
}

/* G10 */
HOST_TEST(turns, ctrl_c_stops_the_turn_though_the_host_is_down)
{
    MODEL_SCRIPT("[{'text':'Well','hang':true}]");
    command_t *run = TROUPE_START("run", "--name", "talk", "go");
    AWAIT_OUT(run, "Well");
    TROUPE_OK("down");
    kill(run->pid, SIGINT);
    ASSERT_HAS(ASSERT_EXIT(run, 130)->err, "Interrupted");
    ASSERT_TEXT(pluck(host_events("talk"), "turn.ended", "reason"), "user");
}

HOST_TEST(turns, ctrl_c_returns_though_the_host_is_wedged_and_says_what_is_in_doubt)
{
    MODEL_SCRIPT("[{'text':'Well','hang':true}]");
    command_t *run = TROUPE_START("run", "go");
    AWAIT_OUT(run, "Well");
    host_signal("supervisor", SIGSTOP);
    host_signal("registry", SIGSTOP);
    kill(run->pid, SIGINT);
    ASSERT_HAS(ASSERT_EXIT(run, 130)->err, "troupe stop");
    ASSERT_TEXT(run->out, "Well\n");
}

HOST_TEST(turns, a_timeout_stops_the_turn_even_while_nobody_reads_stdout)
{
    int ends[2];
    cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
    fcntl(ends[1], F_SETPIPE_SZ, 4 * KIB);
    MODEL_SCRIPT("[{'text':%s,'hang':true}]", FORMAT("%0100000d", 0));
    command_t *run =
        TROUPE_START("run", "--name", "slow", "--timeout", "1h", "go", .output_fd = ends[1]);
    char first;
    cr_assert_eq(read(ends[0], &first, 1), 1);

    kill(run->pid, SIGALRM); /* the hour is up */
    ASSERT_EXIT(run, 124);
    ASSERT_TEXT(pluck(host_events("slow"), "turn.ended", "status"), "stopped");

    /* The clock itself, which may run out before there is a turn to stop. */
    ASSERT_EXIT(TROUPE("run", "-c", "--timeout", "0.3s", "--shell", "sleep 987"), 124);
    ASSERT_EXIT(TROUPE("wait"), 4);
}

HOST_TEST(turns, a_closed_pipe_or_terminal_stops_nothing)
{
    int ends[2];
    cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
    close(ends[0]);
    MODEL_SCRIPT("[{'chunks':['one',{'wait':'go'},'two']}]");
    ASSERT_TEXT(ASSERT_EXIT(TROUPE("run", "--name", "a", "go", .output_fd = ends[1]), 1)->err, "");
    command_t *run = TROUPE_START("run", "--name", "b", "go", .pty = true);
    AWAIT_OUT(run, "one");
    command_close_input(run);
    command_wait(run);

    test_write("go", "");
    TROUPE_OK("wait", "a");
    TROUPE_OK("wait", "b");
}

HOST_TEST(turns, a_turn_has_the_environment_and_folder_of_its_own_client)
{
    TROUPE_OK("up", .env = {"STARTER=a"});
    test_write("b/bin/only-b", "#!/bin/sh\necho \"${STARTER-none} $OWN $(pwd -P)\"\n");
    SH("chmod +x b/bin/only-b");
    const char *path = FORMAT("PATH=%s:/usr/bin:/bin", test_path("b/bin"));

    ASSERT_TEXT(TROUPE_OK("run", "--shell", "only-b", .cwd = "b", .env = {path, "OWN=two words"}),
                FORMAT("none two words %s\n", test_path("b")));
    ASSERT_TEXT(TROUPE_OK("run", "-c", "--shell", "echo ${OWN-gone}", .cwd = "b"), "gone\n");
}

HOST_TEST(turns, with_no_terminal_a_request_stays_open_and_run_says_how_to_answer)
{
    MODEL_SCRIPT("[{'bash':%s}]", "cd .\necho x >> runs");
    command_t *run = ASSERT_EXIT(TROUPE("run", "--name", "asks", "go"), 3);
    ASSERT_HAS(run->err, "\n    cd .\n    echo x >> runs\n");
    ASSERT_HAS(TROUPE_OK("show"), "  cd .\n");
    json_object *shown = host_show("asks");
    const char *request = dig_text(shown, "requests.0.request");
    ASSERT_HAS(run->err, FORMAT("troupe answer %s allow", dig_text(shown, "id")));
    ASSERT_TEXT(pluck(TROUPE_JSON("ls", "--json", "--waiting"), NULL, "status"), "waiting");
    ASSERT_EXIT(TROUPE("wait"), 3);
    command_t *patient = TROUPE_START("run", "-c", "behind it");
    AWAIT_ERR(patient, "troupe answer");

    ASSERT_EXIT(TROUPE("answer", "asks", "maybe"), 2);
    TROUPE_OK("answer", "asks", "allow");
    ASSERT_EXIT(patient, 0);
    TROUPE_OK("answer", "asks", "allow", "--request", request);
    ASSERT_EXIT(TROUPE("answer", "asks", "deny", "--request", request), 1);
    ASSERT_EXIT(TROUPE("answer", "asks", "allow"), 1);
    ASSERT_TEXT(test_read("runs"), "x\n");
}

/* G25 */
HOST_TEST(turns, a_late_answer_to_a_question_becomes_a_prompt)
{
    MODEL_SCRIPT(ASKS_COLOUR);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--name", "asks", "go"), 3)->err, "Which colour?");
    const char *request = dig_text(host_show("asks"), "requests.0.request");
    TROUPE_OK("stop");

    TROUPE_OK("answer", "asks", "blue", "but", "dark", "--request", request);
    TROUPE_OK("wait");
    ASSERT_HAS(model_heard(-1, "user"), "blue\nbut dark");
}

/* Types a line once the terminal has asked `count` times. */
static void reply(command_t *run, size_t count, const char *line)
{
    EVENTUALLY(test_count(command_poll(run)->out, "Allow? [") == count);
    command_type(run, line);
}

HOST_TEST(turns, a_terminal_shows_the_diff_or_command_and_takes_each_answer)
{
    MODEL_SCRIPT("[{'calls':[{'name':'write','input':{'path':'a','content':'new line'}}]},"
                 "{'bash':'touch no'}, {'bash':'echo x >> b'}, {'bash':'echo x >> b'},"
                 "{'bash':'touch never'}]");
    command_t *run = TROUPE_START("run", "go", .pty = true);
    reply(run, 1, "a bit risky\r");
    ASSERT_HAS(run->out, "+new line");
    ASSERT_HAS(run->out, "always allow edit(");
    reply(run, 2, "y\r");
    reply(run, 3, "no, use the other one\r");
    reply(run, 4, "a\r");
    reply(run, 5, "n\r");

    ASSERT_EXIT(run, 4);
    ASSERT_TEXT(pluck(TROUPE_LINES("log", "--json"), "request.closed", "answer"),
                "allow deny always deny");
    ASSERT_HAS(model_heard(-1, "tool"), "use the other one");
    ASSERT_TEXT(test_read("b"), "x\nx\n");
    cr_assert(test_exists("a") && !test_exists("no") && !test_exists("never"));
}

HOST_TEST(turns, a_terminal_takes_the_number_of_an_option)
{
    MODEL_SCRIPT(ASKS_COLOUR);
    command_t *run = TROUPE_START("run", "go", .pty = true);
    AWAIT_OUT(run, "Answer: ");
    command_type(run, "2\r");
    ASSERT_EXIT(run, 0);
    ASSERT_HAS(model_heard(-1, "tool"), "blue");
}

/* G23, G24 */
HOST_TEST(turns, a_terminal_gives_way_to_another_client_and_ignores_what_was_typed_ahead)
{
    MODEL_SCRIPT("[{'text':'Hm','bash':'touch one'}, {'wait':'go','bash':'touch two'}]");
    command_t *run = TROUPE_START("run", "--name", "both", "go", .pty = true);
    AWAIT_OUT(run, "Allow? [");
    TROUPE_OK("answer", "both", "allow");
    AWAIT_OUT(run, "settled elsewhere");

    command_type(run, "yes\r");
    AWAIT_OUT(run, "yes\r\n");
    test_write("go", "");
    reply(run, 2, "\004");
    ASSERT_EXIT(run, 3);
    ASSERT_TEXT(dig_text(host_show("both"), "status"), "waiting");
    cr_assert(test_exists("one") && !test_exists("two"));
}

HOST_TEST(turns, a_terminal_is_asked_about_an_earlier_turn_that_blocks_its_own)
{
    MODEL_SCRIPT("[{'bash':'touch made'}, 'First', 'Second']");
    ASSERT_EXIT(TROUPE("run", "go"), 3);
    command_t *run = TROUPE_START("run", "-c", "more", .pty = true);
    reply(run, 1, "y\r");
    ASSERT_HAS(ASSERT_EXIT(run, 0)->out, "Second");
    ASSERT_HAS(run->out, "touch made");
    ASSERT_LACKS(run->out, "First");
}
