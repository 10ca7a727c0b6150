/* The example of docs/wire.md: a client that shares no code with the host. */
#include "tests/e2e/scene.h"

static command_t *start_example(const char *prompt)
{
    TROUPE_OK("up");
    return TROUPE_START(SOURCE_FOLDER "/docs/examples/prompt.py",
                        dig_text(TROUPE_JSON("status", "--json"), "endpoint"), "mock", prompt,
                        .program = "/usr/bin/python3");
}

HOST_TEST(wire, the_python_example_sends_a_prompt_and_follows_its_turn_through_crashes)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    command_t *example = start_example("héllo");
    AWAIT_OUT(example, "Hel");

    host_crash("broker");
    host_crash("registry");
    scene_release();

    ASSERT_TEXT(ASSERT_EXIT(example, 0)->out, "Hello\n");
    ASSERT_TEXT(pluck(host_events("--all"), "prompt", "text"), "héllo");
    ASSERT_TEXT(model_heard(0, "user"), "héllo");
}

HOST_TEST(wire, the_python_example_reports_a_refusal_and_a_failed_turn)
{
    MODEL_SCRIPT("[{'status':400,'text':'no such model'}]");
    ASSERT_HAS(ASSERT_EXIT(start_example(" "), 1)->err, "the prompt is empty");
    ASSERT_HAS(ASSERT_EXIT(start_example("hi"), 1)->err, "no such model");
}
