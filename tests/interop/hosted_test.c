/* Hosting agents that we did not write. */
#include "tests/interop/node.h"
#include "tests/support/host.h"

#include <stdlib.h>

#define OPENCODE FOLDER "/node_modules/opencode-linux-x64/bin"

static const char *logged(const char *type, const char *path)
{
    return pluck(host_events("it"), type, path);
}

/* G11, G37 */
HOST_TEST(hosted_sdk, the_example_agent_gets_its_permission_across_a_crash_of_the_host)
{
    HOST_CONFIG("{'agents':{'example':{'command':'node','args':[%s]}}}",
                FOLDER "/node_modules/acp-sdk-1/dist/examples/agent.js");
    ASSERT_EXIT(TROUPE("run", "--agent", "example", "--name", "it", "work"), 3);
    host_crash_all();
    TROUPE_OK("answer", "it", "allow");

    TROUPE_OK("wait", "it");
    ASSERT_TEXT(logged("tool.called", "name"), "read edit");
    ASSERT_TEXT(logged("tool.finished", "status"), "ok ok");
    ASSERT_HAS(logged("text", "text"), "successfully updated");
}

/* The built-in agent, found on the PATH, with its own settings in the prompt's environment. */
static void use_opencode(void)
{
    if (access(OPENCODE "/opencode", X_OK) != 0)
        cr_skip_test("the pinned opencode is for Linux on x86-64");
    command_setenv("PATH", FORMAT(OPENCODE ":%s", getenv("PATH")));
    command_setenv("OPENCODE_DISABLE_MODELS_FETCH", "1");
    command_setenv("OPENCODE_DISABLE_AUTOUPDATE", "1");
    command_setenv(
        "OPENCODE_CONFIG_CONTENT",
        test_json("{'model':'mock/m','enabled_providers':['mock'],'permission':{'bash':'ask'},"
                  "'agent':{'title':{'disable':true}},"
                  "'provider':{'mock':{'npm':'@ai-sdk/openai-compatible','models':{'m':{}},"
                  "'options':{'baseURL':%s,'apiKey':'x'}}}}",
                  model_url("/v1")));
    HOST_CONFIG("{'hosting':{'start':120}}");
}

/* G37, G38 */
HOST_TEST(hosted_opencode,
          a_command_runs_once_across_a_crash_and_the_conversation_reopens_after_down)
{
    use_opencode();
    MODEL_SCRIPT(
        "[{'text':'Working.','calls':[{'name':'bash','input':{'description':'work',"
        "'command':'echo x >> runs; " SH_AWAIT("go") "; echo $((6 * 7))'}}]}, 'Done.', 'Again.']");
    ASSERT_EXIT(TROUPE("run", "--agent", "opencode", "--name", "it", "work"), 3);
    TROUPE_OK("answer", "it", "allow");
    EVENTUALLY(test_exists("runs"));
    host_crash_all();
    test_write("go", "");

    TROUPE_OK("wait", "it");
    ASSERT_TEXT(test_read("runs"), "x\n");
    ASSERT_TEXT(pluck_joined(host_events("it"), "text", "text", ""), "Working.Done.");
    ASSERT_HAS(logged("tool.called", "input.command"), "echo x >> runs");
    ASSERT_TEXT(logged("tool.finished", "status"), "ok");
    ASSERT_HAS(logged("tool.finished", "output"), "42");
    ASSERT_TEXT(logged("turn.interrupted", "reason"), "");

    TROUPE_OK("down");
    cr_assert_eq(host_process_count("opencode"), 0);
    ASSERT_TEXT(TROUPE_OK("run", "-s", "it", "more"), "Again.\n");
}
