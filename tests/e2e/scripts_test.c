/* How a set-up or a check is run: once, confined, and with nothing left behind. */
#include "proto/base/text.h"
#include "tests/e2e/repo.h"
#include "tests/support/sandbox.h"

static const char *output_of(const char *id, size_t count)
{
    return dig_text(host_await(id, "script.ended", count), "output");
}

HOST_TEST(scripts, a_check_is_confined_outlasts_the_actors_and_leaves_nothing_running)
{
    sandbox_turn_on();
    site_t site = site_start(SITE_ADDRESS);
    const char *beside = sandbox_neighbour("file");
    MODEL_SCRIPT("['Done']");
    const char *check = FORMAT(
        "echo x >> runs; sleep 987 & " SH_AWAIT("go") "; curl -sf %s; "
                                                      "printf '\\033[31mred\\033[0m\\n'; touch %s",
        site.url, beside);
    const char *id =
        PROMPT("--mode", "plan", "--until", check, "--max-rounds", "1", "--unattended", "work");
    EVENTUALLY(test_exists("runs"));
    host_crash_all();
    test_write("go", "");

    const char *output = output_of(id, 1);
    ASSERT_HAS(output, "red\ntouch: ");
    ASSERT_HAS(output, "The user can allow it with the rule fetch(" SITE_ADDRESS);
    ASSERT_HAS(output, "the user can widen the config's sandbox");
    ASSERT_TEXT(pluck(host_events(id), "script.ended", "exit"), "1");
    ASSERT_TEXT(test_read("runs"), "x\n");
    ASSERT_TEXT(site_hits(&site), "");
    cr_assert_not(test_exists(beside));
    cr_assert_eq(host_process_count("sleep 987"), 0);
}

HOST_TEST(scripts, a_check_that_is_lost_or_too_large_has_no_exit_status_and_says_why)
{
    HOST_CONFIG("{'limits': {'memory': '64M'}}");
    MODEL_SCRIPT("['Done', 'Done']");
    const char *check = "[ -e began ] || { touch began; sleep 99; };"
                        "dd if=/dev/zero bs=80M count=1 status=none | sleep 99";
    const char *id = PROMPT("--max-rounds", "2", "--until", check, "work");
    EVENTUALLY(test_exists("began"));
    host_wipe();
    ASSERT_HAS(output_of(id, 1), "[The command was lost");
    ASSERT_HAS(output_of(id, 2), "was killed for passing the memory limit of 64M");
    ASSERT_TEXT(pluck(host_events(id), "script.ended", "exit"), "null null");
}

HOST_TEST(scripts, what_a_set_up_leaves_running_stays_until_it_is_stopped)
{
    repo_make("touch file");
    MODEL_SCRIPT("['Done']");
    const char *id = PROMPT("--worktree", "--setup", "sleep 987 &", "work");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    cr_assert_eq(host_process_count("sleep 987"), 1);
    TROUPE_OK("stop", id, "--tasks");
    host_await(id, "strays.ended", 1);
    cr_assert_eq(host_process_count("sleep 987"), 0);
}
