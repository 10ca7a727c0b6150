/* The program behind tools/compare, with troupe alone and at a size that says nothing of speed. */
#include "tests/support/host.h"

#define COMPARE(...) TROUPE(test_path(""), __VA_ARGS__, .program = BUILD_FOLDER "/bench/compare")

HOST_TEST(compare, troupe_does_every_step_and_leaves_no_process)
{
    command_t *compare = ASSERT_EXIT(COMPARE("--smoke", "--runs=1", "troupe"), 0);

    ASSERT_HAS(compare->out, "\n| With no sandbox | troupe |\n|---|--:|\n| Start to the first ");
    ASSERT_HAS(compare->out, "\n| Jobs at once: peak memory, MB | ");
    cr_assert(!strstr(compare->out, "| 0 |"), "a figure was not measured:\n%s", compare->out);
    EVENTUALLY(host_process_count(NULL) == 0);
}

HOST_TEST(compare, names_the_subjects_when_given_an_unknown_one)
{
    ASSERT_HAS(ASSERT_EXIT(COMPARE("codx"), 2)->err, " codex ");
}
