/* The real keeper, through its library. Closing and opening that stands for an actor's crash. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "proto/wire/limits.h"
#include "store/process/process.h"
#include "tests/unit/keeper/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

TestSuite(keeper, .init = set_up, .fini = tear_down, .timeout = 60);

Test(keeper, records_the_exit_status_and_both_streams_in_order)
{
    claim_t claim = run(bash("echo one; echo two >&2; echo three > /dev/stdout; exit 3"));
    cr_assert(claim.ending == ENDING_EXITED && claim.code == 3 && !claim.cut);
    cr_assert_str_eq(test_read("out/put"), "one\ntwo\nthree\n");
    cr_assert_eq(claim.output_size, 14);
}

Test(keeper, outlives_a_command_that_kills_its_own_group)
{
    claim_t claim = run(bash("kill -9 0"));
    cr_assert(claim.ending == ENDING_SIGNALLED && claim.code == SIGKILL && !claim.cut);
}

Test(keeper, g8_runs_a_command_once_however_often_it_is_started)
{
    command_spec_t spec = bash("echo x >> runs; " UNTIL_GO "; exit 7");
    for (int i = 0; i < 20; i++) {
        reopen();
        start("a", spec);
    }
    test_write("go", "");
    cr_assert_eq(told_of(CLAIM_OVER).code, 7);
    reopen();
    start("a", spec);
    cr_assert_eq(keeper_inspect(keepers, "a").code, 7);
    cr_assert_str_eq(test_read("runs"), "x\n");
}

Test(keeper, g8_a_claim_whose_keeper_never_began_is_free_to_use)
{
    test_write("home/keepers/test.a", "");
    cr_assert_eq(keeper_inspect(keepers, "a").phase, CLAIM_BLANK);
    cr_assert_eq(run(bash("exit 4")).code, 4);
}

Test(keeper, g8_the_shorter_claim_of_an_older_keeper_keeps_its_outcome)
{
    claim_t old = {CLAIM_FORMAT, .keeper = 2, .ending = ENDING_EXITED, .code = 6,
                   .phase = CLAIM_OVER};
    test_write_bytes("home/keepers/test.a", &old, 96);
    cr_assert_eq(keeper_inspect(keepers, "a").code, 6);
}

Test(keeper, g8_a_claim_that_makes_no_sense_is_lost_and_not_run)
{
    test_write("home/keepers/test.a", "nonsense");
    start("a", bash("touch ran"));
    claim_t claim = keeper_inspect(keepers, "a");
    cr_assert(claim.phase == CLAIM_OVER && claim.ending == ENDING_LOST);
    cr_assert_not(file_exists(test_path("ran")));
}

Test(keeper, g18_a_killed_keeper_is_lost_and_what_it_left_is_killed)
{
    start("a", bash(STUBBORN " set -m; (sleep 99 & echo $! > orphan); echo $$ > shell; sleep 99"));
    pid_t pids[] = {test_await_pid("stubborn"), test_await_pid("orphan"), test_await_pid("shell")};
    kill(keeper_inspect(keepers, "a").keeper, SIGKILL);
    claim_t claim = told_of(CLAIM_OVER);
    cr_assert(claim.ending == ENDING_LOST && !claim.cut);
    for (size_t i = 0; i < ARRAY_COUNT(pids); i++)
        EVENTUALLY(is_gone(pids[i]));
}

Test(keeper, kills_nothing_for_a_claim_whose_pid_now_means_another_process)
{
    start("a", bash("echo $$ > shell; sleep 99"));
    pid_t shell = test_await_pid("shell");
    claim_t live = keeper_inspect(keepers, "a");
    claim_t stale[] = {live, live, live};
    stale[0].keeper_born--;
    stale[1].init_born++;
    stale[2].boot[0] = 'x';
    for (size_t i = 0; i < ARRAY_COUNT(stale); i++) {
        test_write_bytes("home/keepers/test.b", &stale[i], sizeof *stale);
        cr_assert_eq(keeper_inspect(keepers, "b").phase, CLAIM_OVER);
        cr_assert_not(is_gone(shell));
    }
}

Test(keeper, the_command_ends_with_its_shell_and_the_keeper_stays_for_the_rest)
{
    start("a", bash("(" UNTIL_GO "; seq 100000; touch drained) & seq 30000"));
    claim_t claim = told_of(CLAIM_STRAYS);
    cr_assert(claim.ending == ENDING_EXITED && claim.code == 0);
    cr_assert(text_ends(test_read("out/put"), "\n30000\n"));
    test_write("go", "");
    told_of(CLAIM_OVER);
    cr_assert(file_exists(test_path("drained")));
}

Test(keeper, stopping_strays_leaves_the_commands_own_outcome)
{
    start("a", bash("sleep 99 & echo $! > stray; exit 2"));
    told_of(CLAIM_STRAYS);
    keeper_stop(keepers, "a");
    claim_t claim = told_of(CLAIM_OVER);
    cr_assert(claim.code == 2 && !claim.cut && is_gone(test_await_pid("stray")));
}

Test(keeper, g6_a_stop_brings_term_and_then_kill_to_the_whole_tree)
{
    start("a", bash(STUBBORN "setsid sh -c 'trap \"touch termed; exit\" TERM; echo $$ > suspended; "
                             "kill -STOP $$' & sleep 99"));
    pid_t stubborn = test_await_pid("stubborn");
    EVENTUALLY(state_of(test_await_pid("suspended")) == 'T');
    reopen();
    keeper_stop(keepers, "a");
    cr_assert_eq(told_of(CLAIM_OVER).cut, CUT_STOPPED);
    cr_assert(is_gone(stubborn) && file_exists(test_path("termed")));
}

Test(keeper, g6_term_comes_once_so_that_a_command_can_clean_up)
{
    start("a", bash("trap 'echo x >> terms' TERM; echo $$ > shell; while :; do sleep 0.02; done"));
    test_await_pid("shell");
    keeper_stop(keepers, "a");
    reopen();
    keeper_stop(keepers, "a");
    cr_assert_eq(told_of(CLAIM_OVER).code, SIGKILL);
    cr_assert_str_eq(test_read("terms"), "x\n");
}

Test(keeper, g6_a_stop_reaches_a_keeper_that_has_only_just_started)
{
    start("a", bash("sleep 99"));
    keeper_stop(keepers, "a");
    cr_assert_eq(told_of(CLAIM_OVER).cut, CUT_STOPPED);
}

Test(keeper, g19_the_time_limit_holds_with_no_actor)
{
    command_spec_t spec = bash("echo $$ > shell; sleep 99");
    spec.limit_ms = 1000;
    start("a", spec);
    keepers_close(&keepers);
    EVENTUALLY(is_gone(test_await_pid("shell")));
    reopen();
    EVENTUALLY(keeper_inspect(keepers, "a").phase == CLAIM_OVER);
    cr_assert_eq(keeper_inspect(keepers, "a").cut, CUT_TIMED_OUT);
}

Test(keeper, past_the_cap_it_keeps_head_and_tail_and_says_what_it_dropped)
{
    enum { LINE_COUNT = 15000000 };
    claim_t claim = run(bash("echo first; yes 🙂 | head -n 15000000; echo last"));
    cr_assert_eq(claim.output_size, LINE_COUNT * sizeof "🙂" + strlen("first\nlast\n"));
    const char *kept = test_read("out/put");
    size_t size = strlen(kept);
    cr_assert(size <= OUTPUT_SIZE_MAX && text_is_valid(kept, size));
    cr_assert(text_starts(kept, "first\n🙂\n") && text_ends(kept, "🙂\nlast\n"));

    const char *note = strchr(kept, '[');
    cr_assert_not_null(note);
    size_t note_size = (size_t)(strchr(note, ']') - note) + strlen("\n]\n");
    cr_assert_eq(strtoll(note + 1, NULL, 10), claim.output_size - (int64_t)(size - note_size));
}

Test(keeper, output_that_cannot_be_saved_does_not_stop_the_command)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){KIB, before.rlim_max});
    start("a", bash("seq 100000 && exit 5"));
    setrlimit(RLIMIT_FSIZE, &before);
    claim_t claim = told_of(CLAIM_OVER);
    cr_assert(claim.code == 5 && claim.output_error == EFBIG);
    cr_assert_eq(strlen(test_read("out/put")), KIB);
}

Test(keeper, the_command_inherits_nothing_of_the_host)
{
    umask(077);
    signal(SIGPIPE, SIG_IGN);
    setenv("OF_THE_HOST", "1", 1);
    cr_assert_geq(open("/dev/null", O_RDONLY), 0);
    command_spec_t spec = bash("cat; ls /proc/$$/fd; umask; echo \"${OF_THE_HOST-none} $A\"; "
                               "grep -E '^Sig(Ign|Blk)' /proc/self/status; true 2>&- </dev/tty");
    *LIST_PUSH(test_arena(), &spec.env) = "A=two\nlines";
    cr_assert_eq(run(spec).code, 1);
    cr_assert(text_starts(test_read("out/put"),
                          "0\n1\n2\n0022\nnone two\nlines\n"
                          "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"),
              "%s", test_read("out/put"));
}

Test(keeper, neither_the_command_nor_its_variables_are_the_keepers_own)
{
    command_spec_t spec = bash("tr '\\0' '\\n' < /proc/$PPID/cmdline; "
                               "tr '\\0' '\\n' < /proc/$PPID/environ | grep -c ^LD_");
    *LIST_PUSH(test_arena(), &spec.env) = "LD_LIBRARY_PATH=/nowhere";
    run(spec);
    cr_assert_str_eq(test_read("out/put"),
                     BUILD_FOLDER "/libexec/troupe/" KEEPER_PROGRAM "\na\n0\n");
}

Test(keeper, finds_a_program_that_the_commands_path_lacks_and_gives_it_its_input)
{
    command_spec_t spec = bash("read -r line; echo \"$line $PATH\"");
    spec.env.items[0] = "PATH=/nowhere";
    spec.input = (bytes_t){"hello\n", 6};
    run(spec);
    cr_assert_str_eq(test_read("out/put"), "hello /nowhere\n");
}

Test(keeper, says_why_a_command_could_not_start)
{
    command_spec_t spec = bash("true");
    spec.argv.items[0] = "no-such-program";
    claim_t claim = run(spec);
    cr_assert(claim.ending == ENDING_NO_PROGRAM && claim.code == ENOENT);

    spec.folder = test_path("gone");
    start("b", spec);
    /* Not by `told`, since the first keeper's exit may be the last news. */
    EVENTUALLY((run_loop(), keeper_inspect(keepers, "b").ending == ENDING_NO_FOLDER));
}

Test(keeper, a_claim_is_removed_only_when_its_keeper_has_gone_and_owners_see_only_their_own)
{
    test_write("home/keepers/other.b", "");
    start("a", bash(UNTIL_GO));
    pid_t keeper = told_of(CLAIM_RUNNING).keeper;
    keeper_remove(keepers, "a");
    str_list_t ids = keepers_list(keepers, test_arena());
    cr_assert(ids.count == 1 && text_equal(ids.items[0], "a"));
    test_write("go", "");
    EVENTUALLY((run_loop(), !keepers_list(keepers, test_arena()).count));
    cr_assert(kill(keeper, 0) != 0, "the keeper was left as a zombie");
}

Test(keeper, g19_down_ends_live_suspended_and_killed_keepers_as_stopped)
{
    const char *ids[] = {"live", "suspended", "killed"};
    const int signals[] = {0, SIGSTOP, SIGKILL};
    pid_t shells[ARRAY_COUNT(ids)];
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++) {
        start(ids[i], bash(FORMAT("trap '' TERM; echo $$ > %s; sleep 99", ids[i])));
        shells[i] = test_await_pid(ids[i]);
    }
    start("done", bash("exit 3"));
    EVENTUALLY(keeper_inspect(keepers, "done").phase == CLAIM_OVER);
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++)
        kill(keeper_inspect(keepers, ids[i]).keeper, signals[i]);
    keepers_close(&keepers);

    cr_assert_eq(keepers_end_all(test_arena(), &home, &err), 0, "%s", err.text);
    reopen();
    for (size_t i = 0; i < ARRAY_COUNT(ids); i++) {
        claim_t claim = keeper_inspect(keepers, ids[i]);
        cr_assert(is_gone(shells[i]) && is_gone(claim.keeper), "%s", ids[i]);
        cr_assert(claim.phase == CLAIM_OVER && claim.cut == CUT_STOPPED, "%s", ids[i]);
    }
    cr_assert_not(keeper_inspect(keepers, "done").cut);
}

/* Streams. */

static void start_stream(const char *script)
{
    command_spec_t spec = bash(script);
    spec.streams = true;
    start("a", spec);
}

static void send_frame(int64_t number, const char *text)
{
    cr_assert_eq(keeper_send(keepers, "a", number, (bytes_t){text, strlen(text)}, &err), 0, "%s",
                 err.text);
}

static excerpt_t received(int64_t offset, size_t size_max)
{
    return keeper_receive(keepers, test_arena(), "a", offset, size_max);
}

Test(keeper, g8_a_stream_gets_each_frame_once_and_in_order)
{
    start_stream("echo aside >&2; cat");
    send_frame(2, "two ");
    send_frame(10, "ten ");
    reopen();
    send_frame(10, "ten ");
    EVENTUALLY(strstr(received(0, KIB).bytes.data, "ten"));
    send_frame(10, "ten again ");
    send_frame(3, "late ");
    send_frame(11, "eleven");
    keeper_stop(keepers, "a");
    claim_t claim = told_of(CLAIM_OVER);
    cr_assert(claim.ending == ENDING_EXITED && claim.code == 0, "the end of its input ends it");
    ASSERT_TEXT(received(0, KIB).bytes.data, "two ten eleven");
    ASSERT_TEXT(keeper_stderr_tail(keepers, test_arena(), "a", KIB).bytes.data, "aside\n");

    keeper_remove(keepers, "a");
    EVENTUALLY((run_loop(), !file_exists(keeper_stream_folder(keepers, test_arena(), "a"))));
}

Test(keeper, a_stream_carries_a_frame_larger_than_its_pipes_and_tells_of_output)
{
    enum { SIZE = 3 * MIB };
    start_stream(UNTIL_GO "; cat");
    send_frame(1, FORMAT("%*s", SIZE, "end"));
    EVENTUALLY(run_loop().child);
    told = (claim_t){0};
    test_write("go", "");
    told_of(CLAIM_RUNNING);
    EVENTUALLY(received(0, 0).file_size == SIZE);
    ASSERT_TEXT(received(SIZE - 4, KIB).bytes.data, " end");
}

Test(keeper, a_stream_is_never_cut_and_waits_for_a_reader_who_frees_what_it_has_read)
{
    enum { WINDOW = 2 * CONTENT_SIZE_MAX, SIZE = WINDOW + 8 * MIB };
    start_stream(FORMAT("head -c %d /dev/zero; echo end", SIZE));
    EVENTUALLY(received(0, 0).file_size >= WINDOW);
    send_frame(1, "so that the keeper runs again");
    cr_assert_lt(received(0, 0).file_size, WINDOW + MIB);

    cr_assert_eq(keeper_release(keepers, "a", WINDOW, &err), 0);
    told_of(CLAIM_OVER);
    ASSERT_TEXT(received(SIZE, KIB).bytes.data, "end\n");
    struct stat file;
    const char *folder = keeper_stream_folder(keepers, test_arena(), "a");
    cr_assert_eq(stat(FORMAT("%s/out", folder), &file), 0);
    cr_assert_lt(file.st_blocks * 512, WINDOW / 2);
}

Test(keeper, a_stream_that_ignores_the_end_of_its_input_gets_term_and_then_kill)
{
    start_stream("trap 'echo term' TERM; echo ready; cat; echo end; while :; do sleep 0.02; done");
    EVENTUALLY(received(0, 0).file_size);
    keeper_stop(keepers, "a");
    cr_assert_eq(told_of(CLAIM_OVER).code, SIGKILL);
    ASSERT_HAS(received(0, KIB).bytes.data, "ready\nend\nterm\n");
}

Test(keeper, a_stream_tells_which_frames_were_read_and_gives_none_out_after_term)
{
    start_stream("trap 'cat; exit' TERM; read -r; echo ready; while :; do sleep 0.02; done");
    send_frame(1, "read\n");
    send_frame(2, "unread\n");
    EVENTUALLY(received(0, 0).file_size);
    keeper_stop(keepers, "a");
    told_of(CLAIM_OVER);
    ASSERT_TEXT(received(0, KIB).bytes.data, "ready\n");
    cr_assert_eq(keeper_delivery(keepers, "a", 1, true), DELIVERY_READ);
    cr_assert_eq(keeper_delivery(keepers, "a", 2, true), DELIVERY_UNREAD);
}
