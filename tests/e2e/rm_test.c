/* Deleting sessions, and the purge that follows. */
#include "proto/os/file.h"
#include "tests/e2e/inspect.h"
#include "tests/e2e/life.h"
#include "tests/e2e/replies.h"
#include "tests/e2e/repo.h"

#include <stdlib.h>

#define TASK ONE_CALL("bash", "{'command':'echo $$ | tee pid; exec sleep 99','background':true}")

static void await_empty_log(void)
{
    EVENTUALLY(json_count(host_events("--all")) == 0);
}

HOST_TEST(rm, it_hides_the_session_at_once_and_frees_its_name_and_its_keys)
{
    const char *kept = PROMPT("kept");
    TROUPE_OK("run", "--name", "gone", "--idempotency-key", "k", "hello");
    const char *id = dig_text(host_show("gone"), "id");
    host_signal("files", SIGSTOP);

    TROUPE_OK("rm", "gone");

    ASSERT_TEXT(pluck(TROUPE_JSON("ls", "--json"), NULL, "id"), kept);
    ASSERT_TEXT(dig_text(TROUPE_JSON("show", "--json"), "id"), kept);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "-s", id, "more"), 1)->err, "has been deleted");
    ASSERT_EXIT(TROUPE("log", id), 1);
    ASSERT_EXIT(TROUPE("rm", id), 1);
    const char *next = PROMPT("--name", "gone", "--idempotency-key", "k", "other");
    host_crash("files");
    life_await_purge();
    ASSERT_TEXT(dig_text(host_show("gone"), "id"), next);
    ASSERT_TEXT(PROMPT("--idempotency-key", "k", "other"), next);
}

HOST_TEST(rm, nothing_of_the_session_or_its_subagents_is_left_and_no_seq_is_given_again)
{
    test_write("notes", "text");
    MODEL_SCRIPT("{'ROOT':[" ONE_CALL("read", "{'path':'notes'}") "," ONE_CALL(
        "agent", "{'prompt':'CHILD'}") "," TASK "],"
                                       "'CHILD':[{'bash':'seq 100000'}]}");
    TROUPE_OK("run", "--mode", "auto", "--name", "root", "ROOT");
    long last = strtol(dig_text(host_events("--all"), "-1.seq"), NULL, 10);
    EVENTUALLY(inspect_file_count("output") == 2);

    TROUPE_OK("rm", "--force", "root");

    cr_assert_eq(life_session_count(), 0);
    await_empty_log();
    cr_assert_eq(inspect_file_count("output"), 0);
    ASSERT_TEXT(life_tables(), "head meta reviews");
    cr_assert_eq(inspect_file_count("vault"), 0);
    ASSERT_LACKS(SH("mdb_dump -p \"$TROUPE_HOME/state/files\""), "seen/");
    cr_assert_gt(strtol(dig_text(host_events(PROMPT("next")), "0.seq"), NULL, 10), last);
}

HOST_TEST(rm, an_open_turn_or_a_task_takes_force_which_ends_their_processes_first)
{
    MODEL_SCRIPT("[" TASK ",'Started',{'bash':'echo $$ > busy; exec sleep 99'}]");
    TROUPE_OK("run", "--mode", "auto", "--name", "talk", "go");
    pid_t task = test_await_pid("pid");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("rm", "talk"), 1)->err, "a task running");
    command_t *run = TROUPE_START("run", "-s", "talk", "more");
    pid_t command = test_await_pid("busy");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("rm", "talk"), 1)->err, "--force");
    cr_assert(kill(task, 0) == 0 && kill(command, 0) == 0);

    TROUPE_OK("rm", "talk", "--force");

    cr_assert(kill(task, 0) != 0 && kill(command, 0) != 0);
    ASSERT_EXIT(run, 4);
}

HOST_TEST(rm, it_ends_what_a_command_left_running_and_tells_the_followers)
{
    TROUPE_OK("run", "--shell", "--name", "talk", "sleep 99 > /dev/null 2>&1 & echo $! > pid");
    command_t *follower = TROUPE_START("log", "talk", "--follow");
    AWAIT_OUT(follower, "turn.ended");

    TROUPE_OK("rm", "talk");

    cr_assert_neq(kill(test_await_pid("pid"), 0), 0);
    ASSERT_HAS(ASSERT_EXIT(follower, 1)->err, "has been deleted");
}

HOST_TEST(rm, G20_its_events_stay_until_each_plugin_has_heard_them_through_a_crash)
{
    HOST_CONFIG("{'plugins':{'slow':{'command':'sh','args':['-c','test -e open && cat >> heard'],"
                "'events':['turn.ended','session.deleted']},"
                "'deaf':{'command':'true','events':['task.ended']}}}");
    TROUPE_OK("run", "--name", "talk", "hello");

    TROUPE_OK("rm", "talk");

    EVENTUALLY(strstr(TROUPE("gc")->err, "the plugin slow"));
    host_crash_all();
    test_write(host_path("open"), "");
    await_empty_log();
    ASSERT_TEXT(pluck(parse_lines(test_read(host_path("heard"))), NULL, "type"),
                "turn.ended session.deleted");
}

HOST_TEST(rm, G35_unmerged_work_takes_force_and_then_the_worktree_and_its_branch_go)
{
    repo_make("echo old > a");
    const char *state = repo_state();
    TROUPE_OK("run", "--worktree", "--name", "side", "--shell", "echo new > a");
    const char *folder = dig_text(host_show("side"), "cwd");
    ASSERT_REFUSED(TROUPE("rm", "side"), "--force");

    TROUPE_OK("rm", "side", "--force");
    host_crash_all();

    life_await_purge();
    cr_assert_not(file_exists(folder));
    ASSERT_TEXT(repo_state(), state);
    ASSERT_TEXT(life_tables(), "head meta reviews");
}

HOST_TEST(rm, it_needs_its_id)
{
    TROUPE_OK("run", "hello");

    ASSERT_EXIT(TROUPE("rm"), 2);
    ASSERT_EXIT(TROUPE("rm", "--force"), 2);

    cr_assert_eq(life_session_count(), 1);
}

HOST_TEST(rm, a_purge_that_a_crash_cuts_goes_on)
{
    const char *id = NEW_ID("import", "-", .input = life_long_export(5000));
    TROUPE_OK("rm", id);
    EVENTUALLY(strstr(TROUPE("log", id)->err, "there is no session"));

    host_crash_all();

    await_empty_log();
    life_await_purge();
    ASSERT_TEXT(life_tables(), "head meta reviews");
}

HOST_TEST(rm, the_store_stops_growing)
{
    const char *saved = life_long_export(1000);
    size_t early = 0;
    for (int round = 1; round <= 8; round++) {
        TROUPE_OK("rm", NEW_ID("import", "-", .input = saved));
        life_await_purge();
        early = round == 2 ? life_store_size() : early;
    }
    cr_assert_lt(life_store_size(), early + early / 4);
}
