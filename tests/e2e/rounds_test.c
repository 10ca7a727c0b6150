/* G47, G48: a job's set-up and checks with real processes, through a crash and a power cut. */
#include "tests/e2e/repo.h"

#define GATED(name) "echo x >> \"$HOME/" name "\"; " SH_AWAIT("\"$HOME/" name ".go\"")

static void await_runs(const char *name, const char *marks)
{
    EVENTUALLY(test_exists(test_outside(name)) && !strcmp(test_read(test_outside(name)), marks));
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
