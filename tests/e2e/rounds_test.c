/* G47, G48: a job's set-up and checks with real processes, through a crash, a power cut and a
 * budget. */
#include "tests/e2e/hosted.h"
#include "tests/e2e/life.h"
#include "tests/e2e/repo.h"
#include "tests/support/acp.h"
#include "tests/support/sandbox.h"

#define GATED(name) "echo x >> \"$HOME/" name "\"; " SH_AWAIT("\"$HOME/" name ".go\"")

static void await_runs(const char *name, const char *marks)
{
    EVENTUALLY(!strcmp(test_read(test_outside(name)), marks));
}

HOST_TEST(rounds, a_crash_repeats_no_script_and_a_check_that_a_power_cut_ends_has_failed)
{
    repo_make("echo deps > .gitignore");
    const char *id = PROMPT("--worktree", "--no-sandbox", "--setup", GATED("setups") "; touch deps",
                            "--until", GATED("checks") "; test -e deps", "go");
    await_runs("setups", "x\n");
    host_crash_all();
    TROUPE_OK("up");
    cr_assert_eq(model_request_count(), 0);
    test_write(test_outside("setups.go"), "");

    await_runs("checks", "x\n");
    ASSERT_HAS(model_heard(0, "user"), "done only if it passes: echo x");
    host_wipe();
    TROUPE_OK("up");

    await_runs("checks", "x\nx\n");
    ASSERT_HAS(model_heard(1, "user"), "did not finish, in round 1 of at most 10");
    host_crash_all();
    test_write(test_outside("checks.go"), "");
    TROUPE_OK("wait", id);
    ASSERT_TEXT(pluck(host_events(id), "check.ended", "end"), "again passed");
    ASSERT_TEXT(test_read(test_outside("setups")), "x\n");
    ASSERT_TEXT(test_read(test_outside("checks")), "x\nx\n");
}

HOST_TEST(rounds, a_confined_script_asks_for_a_host_and_a_copy_of_its_job_runs_no_check)
{
    sandbox_turn_on();
    repo_make("touch file");
    site_t site = site_start(SITE_ADDRESS);
    const char *fetch = ARENA_CONCAT(test_arena(), "curl -sf ", site.url);
    MODEL_SCRIPT("['First try', {'bash':'touch fixed'}, 'Mended', 'More']");
    const char *check = ARENA_CONCAT(test_arena(), fetch, " && test -e fixed");
    ASSERT_EXIT(
        TROUPE("run", "--mode", "auto", "--worktree", "--name", "it", "--until", check, "go"), 3);
    host_crash_all();
    ASSERT_EXIT(TROUPE("wait", "it"), 3);
    TROUPE_OK("answer", "it", "session");
    TROUPE_OK("wait", "it");
    ASSERT_TEXT(pluck(host_events("it"), "check.ended", "end"), "again passed");

    const char *copy = NEW_ID("import", "-", .input = TROUPE_OK("export", "it"));
    ASSERT_TEXT(pluck(host_events(copy), "prompt", "origin"), "user check");
    TROUPE_OK("wait", copy, "--timeout", "0");

    TROUPE_OK("fork", "it", "--worktree", "--name", "other", "--setup", fetch);
    ASSERT_EXIT(TROUPE("run", "-s", "other", "more"), 3);
    TROUPE_OK("answer", "other", "allow");
    TROUPE_OK("wait", "other");
    ASSERT_TEXT(pluck(host_events("other"), "script.due", "script.kind"), "setup");
    TROUPE_OK("fork", "other");

    TROUPE_OK("rewind", "it");
    ASSERT_LACKS(TROUPE_OK("diff", "it"), "fixed");
    ASSERT_TEXT(pluck(host_events("it"), "script.due", "script.kind"), "check check");
}

HOST_TEST(rounds,
          max_time_ends_a_set_up_and_a_hosted_agents_check_and_an_editor_sees_what_they_print)
{
    repo_make("touch file");
    hosted_config("", "");
    const char *endless = "echo WORKING-$((6 * 7)); sleep 987";
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--worktree", "--name", "slow", "--setup", endless,
                                  "--max-time", "0.2", "go"),
                           5)
                   ->err,
               "in its set-up");
    ASSERT_EXIT(TROUPE("wait", "slow"), 5);

    command_t *run =
        TROUPE_START("run", "--agent", "mine", "--name", "it", "--until", endless, "go");
    AWAIT_ERR(run, "• check");
    acp_t *acp = acp_open("{}");
    acp_load(acp, dig_text(host_show("it"), "id"));
    EVENTUALLY(strstr(json_text(test_arena(), acp_updates(acp, "tool_call_update")), "WORKING-42"));
    /* The limit comes with a prompt that waits behind the check. */
    ASSERT_EXIT(TROUPE("run", "-s", "it", "--max-time", "0.1", "unsent"), 5);
    ASSERT_HAS(ASSERT_EXIT(run, 5)->err, "before its check had ended");
    ASSERT_EXIT(TROUPE("wait", "it"), 5);
    cr_assert_eq(host_process_count("sleep 987"), 0);
}
