/* The program behind tools/soak, for a run too short to prove much but that it works. */
#include "tests/support/host.h"
#include "tests/support/sandbox.h"

#define SOAK(folder, ...) TROUPE(folder, __VA_ARGS__, .program = BUILD_FOLDER "/soak/soak")

HOST_TEST(soak, a_short_run_finds_nothing_and_leaves_no_process)
{
    sandbox_require();

    command_t *soak = SOAK(sandbox_neighbour(""), "--seed=1", "--kills=10", "--users=2");

    ASSERT_HAS(ASSERT_EXIT(soak, 0)->out, "round 1 is clean");
    ASSERT_HAS(soak->out, "\nsessions deleted ");
    EVENTUALLY(host_process_count(NULL) == 0);
}

HOST_TEST(soak, leaves_alone_a_folder_that_holds_anything)
{
    test_write("work/file", "mine");

    ASSERT_HAS(ASSERT_EXIT(SOAK(test_path(""), "--kills=1"), 1)->err, "is not empty");
    ASSERT_TEXT(test_read("work/file"), "mine");
}
