/* The load program behind tools/bench, at sizes too small to say anything of speed. */
#include "tests/support/host.h"

#define LOAD(...) TROUPE(test_path(""), __VA_ARGS__, .program = BUILD_FOLDER "/bench/load")

HOST_TEST(bench, every_scenario_runs_to_its_end_and_leaves_no_process)
{
    command_t *load = ASSERT_EXIT(LOAD("--smoke"), 0);

    static const char *const names[] = {"basics",  "sandbox",  "skills",  "streams",
                                        "stored",  "long",     "results", "images",
                                        "waiting", "audience", "web",     "endurance"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        ASSERT_HAS(load->out, FORMAT("\n| %s | ", names[i]));
    EVENTUALLY(host_process_count(NULL) == 0);
}

HOST_TEST(bench, names_the_scenarios_when_given_an_unknown_one)
{
    ASSERT_HAS(ASSERT_EXIT(LOAD("stream"), 2)->err, " streams ");
}

HOST_TEST(bench, leaves_alone_a_folder_that_holds_anything)
{
    test_write("home/config.json", "mine");

    ASSERT_HAS(ASSERT_EXIT(LOAD("--smoke"), 1)->err, "is not empty");
    ASSERT_TEXT(test_read("home/config.json"), "mine");
}
