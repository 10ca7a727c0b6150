/* The config's limit on memory, and how the model hears of it. */
#include "tests/support/mcp.h"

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

#define KILLED "was killed for passing the memory limit of 64M"
#define HOG_PROGRAM "{'command':'sh','args':['-c','" HOG "']}"

HOST_TEST(memory, a_hook_has_the_configs_limit)
{
    HOST_CONFIG("{'limits':{'memory':'64M'},"
                "'hooks':{'PreToolUse':[{'hooks':[{'type':'command','command':'" HOG "'}]}]}}");
    MODEL_SCRIPT("[{'bash':'true'}]");
    const char *id = PROMPT("--mode", "auto", "work");
    ASSERT_HAS(dig_text(host_await(id, "tool.finished", 1), "output"), KILLED);
}

HOST_TEST(memory, an_mcp_server_has_the_configs_limit)
{
    HOST_CONFIG("{'limits':{'memory':'64M'},'mcpServers':{'docs':" HOG_PROGRAM "}}");
    ASSERT_HAS(mcp_notices(mcp_turn()), KILLED);
}

HOST_TEST(memory, an_mcp_server_that_is_started_outside_a_turn_has_the_configs_limit)
{
    HOST_CONFIG("{'limits':{'memory':'64M'},'mcpServers':{'docs':" HOG_PROGRAM "}}");
    ASSERT_HAS(TROUPE("mcp", "ls", "--json")->out, KILLED);
}

HOST_TEST(memory, a_plugin_has_the_configs_limit)
{
    HOST_CONFIG("{'limits':{'memory':'64M'},'plugins':{'ear':" HOG_PROGRAM "}}");
    TROUPE_OK("run", "hello");
    EVENTUALLY(strstr(TROUPE("status", "--json")->out, KILLED));
}
