#include "proto/base/clock.h"
#include "proto/os/spawn.h"
#include "tests/support/support.h"

TestSuite(spawn, .timeout = 30);

static captured_t ran;
static err_t err;

static int run(const char *script, capture_t capture)
{
    capture.argv = (const char *[]){"/bin/sh", "-c", script, NULL};
    capture.output_max = KIB;
    return spawn_capture(test_arena(), &capture, &ran, &err);
}

Test(spawn, a_program_that_has_closed_its_output_still_runs_out_of_time)
{
    cr_assert_eq(run("exec sleep 40 >/dev/null", (capture_t){.timeout_ms = 300}), -1);
    ASSERT_HAS(err.text, "did not finish in 0.3 s");
}

static bool is_unmarked(void *path, buf_t *output)
{
    (void)output;
    return access(path, F_OK) != 0;
}

Test(spawn, a_program_that_has_closed_its_output_can_still_be_ended)
{
    capture_t capture = {.cwd = test_path(""),
                         .timeout_ms = 20 * SECOND_MS,
                         .go_on = is_unmarked,
                         .context = (void *)test_path("mark")};
    cr_assert_eq(run("exec >/dev/null; touch mark; exec sleep 40", capture), 0);
    cr_assert(ran.cut);
}

Test(spawn, a_program_that_has_closed_its_output_is_awaited)
{
    capture_t capture = {.timeout_ms = 20 * SECOND_MS};
    cr_assert_eq(run("echo out; exec >/dev/null; env echo late >&2; exit 3", capture), 0);
    ASSERT_TEXT(ran.output.data, "out\n");
    ASSERT_TEXT(ran.errors, "late\n");
    cr_assert_eq(ran.exit, 3);
}
