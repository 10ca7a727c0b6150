/* G32: a session's first turn asks the model while its restore point is being taken. */
#include "tests/e2e/life.h"
#include "tests/e2e/repo.h"

#define READ "{'calls':[{'name':'read','input':{'path':'a'}}]}"

/* Starts the session "s", whose point is not finished until let_point_finish. */
static void start_with_slow_point(void)
{
    command_setenv("PATH",
                   repo_path_with("case \"$*\" in *write-tree*) " SH_AWAIT("../go") ";; esac") +
                       strlen("PATH="));
    PROMPT("--mode", "auto", "--name", "s", "work");
}

static void let_point_finish(void)
{
    test_write("../go", "");
    ASSERT_EXIT(TROUPE("wait", "s"), 0);
}

HOST_TEST(ahead, g32_reads_go_on_and_a_write_waits_for_the_point_even_across_a_crash)
{
    repo_make("echo old > a");
    SH("git switch -qc first && echo mine > b");
    MODEL_SCRIPT("[" READ ",{'bash':'echo new > a'}]");

    start_with_slow_point();
    host_await("s", "tool.called", 2);
    ASSERT_HAS(model_heard(0, "system"), "The git branch is first.\n");
    host_crash_all();
    TROUPE_OK("show", "s");
    ASSERT_TEXT(test_read("a"), "old\n");
    let_point_finish();

    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", "s")), "-old|+new");
    ASSERT_HAS(model_heard(-1, "tool"), "uncommitted changes before you began: 1.</troupe>");
    TROUPE_OK("run", "-s", "s", "again");
    ASSERT_TEXT(dig_text(model_body(-1), "messages.-1.content"), "again");
}

HOST_TEST(ahead, a_turn_that_only_reads_ends_with_its_point_so_later_changes_are_told)
{
    repo_make("echo old > a");
    MODEL_SCRIPT("[" READ "]");

    start_with_slow_point();
    host_await("s", "turn.closing", 1);
    let_point_finish();

    test_write("a", "by hand\n");
    TROUPE_OK("run", "-s", "s", "again");
    ASSERT_HAS(model_heard(-1, "user"), "before you rely on them: a</troupe>");
}

HOST_TEST(ahead, g32_a_stop_does_not_wait_for_the_point_and_the_next_turn_takes_its_own)
{
    repo_make("echo old > a");
    MODEL_SCRIPT("[{'bash':'echo never > a'}]");
    start_with_slow_point();
    host_await("s", "tool.called", 1);

    TROUPE_OK("stop", "s");

    ASSERT_TEXT(pluck(host_events("s"), "tool.finished", "status"), "cancelled");
    test_write("../go", "");
    repo_turn("s", "echo new > a");
    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", "s")), "-old|+new");
}
