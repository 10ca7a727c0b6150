/* The config's limit on memory, and how the model hears of it. */
#include "tests/support/host.h"

#define HOG "dd if=/dev/zero bs=80M count=1 status=none | sleep 99"

HOST_TEST(memory, the_model_is_told_why_a_command_a_stray_and_a_task_were_killed)
{
    HOST_CONFIG("{'limits': {'memory': '64M'}}");
    MODEL_SCRIPT("[{'bash':'" HOG "'}, {'bash':'(" SH_AWAIT(
        "go") "; " HOG ") &'},"
              " {'bash':'" SH_AWAIT("next") "'},"
                                            " {'calls':[{'name':'bash','input':{'command':'" HOG
                                            "','background':true}}]},"
                                            " 'Done', 'Done']");
    const char *id = PROMPT("--mode", "auto", "work");
    json_object *killed = host_await(id, "tool.finished", 1);
    ASSERT_TEXT(dig_text(killed, "status"), "error");
    ASSERT_HAS(dig_text(killed, "output"), "was killed for passing the memory limit of 64M");

    host_await(id, "tool.finished", 2);
    test_write("go", "");
    host_await(id, "strays.ended", 1);
    test_write("next", "");
    ASSERT_HAS(dig_text(host_await(id, "tool.finished", 3), "output"),
               "What a command had left running was killed for passing the memory limit");
    ASSERT_HAS(dig_text(host_await(id, "task.ended", 1), "output"),
               "The task was killed for passing the memory limit of 64M");
}
