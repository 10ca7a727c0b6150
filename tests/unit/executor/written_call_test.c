#include "actors/executor/model/written_call.h"
#include "tests/support/support.h"

TestSuite(written_call, .timeout = 60);

#define ARGUMENTS "{\"command\": \"ls\"}"
#define CALL "{\"name\": \"bash\", \"arguments\": " ARGUMENTS "}"

static const char *const calls[] = {
    ("<tool_call>\n" CALL "\n</tool_call>"),
    "<tool_call>\n<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>",
    "<tool_call>bash\n<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
    ("<function=bash>" ARGUMENTS "</function>"),
    "<function_calls>\n<invoke name=\"bash\">\n</invoke>\n</function_calls>",
    ("[TOOL_CALLS][" CALL "]"),
    ("[TOOL_CALLS]bash[ARGS]" ARGUMENTS),
    ("<|python_tag|>" CALL),
    ("I will look. <tool_call>" CALL "</tool_call>"),
    (CALL),
    "{\n  \"name\": \"read\",\n  \"parameters\": {\"path\": \"a\"}\n}",
};

static const char *const answers[] = {
    "Done.",
    "<tool_call> and </tool_call> are the tags that Qwen uses.",
    ("Qwen writes <tool_call>" CALL "</tool_call> when it calls a tool."),
    ("It sends `<tool_call>" CALL "</tool_call>` [1]"),
    ("For example:\n\n    <tool_call>" CALL "</tool_call>"),
    ("> <tool_call>" CALL "</tool_call>"),
    ("````\n```\n<tool_call>" CALL "</tool_call>\n```\n````"),
    "{\"name\": \"Ada\", \"arguments\": {}}",
    "{\"name\": \"bash\", \"description\": \"Runs it\", \"parameters\": {}}",
};

Test(written_call, the_common_forms_are_calls_and_talk_of_them_is_not)
{
    for (size_t i = 0; i < ARRAY_COUNT(calls); i++)
        cr_expect(written_call_is_in(calls[i]), "%s", calls[i]);
    for (size_t i = 0; i < ARRAY_COUNT(answers); i++)
        cr_expect_not(written_call_is_in(answers[i]), "%s", answers[i]);
}

Test(written_call, a_code_block_of_json_is_a_call_only_if_it_is_the_whole_reply)
{
    cr_expect(written_call_is_in("```json\n" CALL "\n```"));
    cr_expect(written_call_is_in("\n```\n[" CALL "]\n```\n"));
    cr_expect_not(written_call_is_in("```json\n" CALL "\n```\nThat is the form."));
    cr_expect_not(written_call_is_in("```json\n" ARGUMENTS "\n```"));
    cr_expect_not(written_call_is_in("```json\n" CALL));
}

Test(written_call, a_call_counts_after_any_code_blocks_and_never_inside_one)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        const char *text = "";
        for (uint64_t count = test_random(&seed, 4); count > 0; count--) {
            const char *fence = test_random(&seed, 2) ? "```" : "~~~~";
            text = FORMAT("%sSee:\n%sxml\n%s\n%s\n", text, fence,
                          calls[test_random(&seed, ARRAY_COUNT(calls))], fence);
        }
        cr_assert_not(written_call_is_in(text), "%s", text);
        text = ARENA_CONCAT(test_arena(), text, calls[test_random(&seed, ARRAY_COUNT(calls))]);
        cr_assert(written_call_is_in(text), "%s", text);
    }
}
