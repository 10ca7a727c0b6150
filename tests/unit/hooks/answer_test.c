#include "actors/capability/hooks/answer.h"
#include "actors/capability/hooks/tool_input.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/pluck.h"

TestSuite(answer, .timeout = 120);

static answer_t hear(hook_point_t point, int status, const char *output, const char *errors)
{
    output = test_json(output);
    return answer_read(&(speaker_t){test_arena(), point, .name = "It"}, status,
                       (bytes_t){output, strlen(output)}, (bytes_t){errors, strlen(errors)});
}

/* DECISION|REASON|CONTEXT|NOTICES */
static const char *summed_up(answer_t answer)
{
    return FORMAT("%s|%s|%s|%s",
                  answer.decision ? enum_name(&kind_hook_decision, answer.decision) : "",
                  answer.reason ? answer.reason : "", answer.context ? answer.context : "",
                  str_list_join(&answer.notices, "+", test_arena()));
}

Test(answer, reads_statuses_and_output_as_claude_code_does)
{
    static const struct {
        hook_point_t point;
        int status;
        const char *output, *errors, *wanted;
    } cases[] = {
        {HOOK_BEFORE_CALL, 0, "chatter", "more", "|||"},
        {HOOK_BEFORE_CALL, 2, "{'decision':'approve'}", "no\n", "block|no||"},
        {HOOK_BEFORE_CALL, 2, "", "", "block|It gave no reason.||"},
        {HOOK_BEFORE_CALL, 1, "{'decision':'block'}", "oops", "|||It failed with status 1: oops"},
        {HOOK_BEFORE_CALL, 126, "", "", "block|It could not start (status 126).||"},
        {HOOK_BEFORE_CALL, 0, "\xEF\xBB\xBF {'decision':'approve'}\r\n", "", "allow|||"},
        {HOOK_BEFORE_CALL, 0, "{'decision':'block','reason':'old'}", "", "block|old||"},
        {HOOK_BEFORE_CALL, 0,
         "{'decision':'approve','hookSpecificOutput':{'permissionDecision':'deny'},"
         "'systemMessage':'why'}",
         "", "block|why||"},
        {HOOK_BEFORE_CALL, 0, "{'permissionDecision':'maybe'}", "",
         "|||It gave an unknown permissionDecision: maybe"},
        {HOOK_BEFORE_CALL, 0, "{'updatedInput':'ls'}", "",
         "block|It gave an updatedInput that is no object.||"},
        {HOOK_AFTER_CALL, 127, "", "", "|||It could not start (status 127)."},
        {HOOK_AFTER_CALL, 0, "{'hookSpecificOutput':{'additionalContext':'x'}}", "", "||x|"},
        {HOOK_PROMPT, 0, "{ is not JSON\n", "", "||{ is not JSON|"},
        {HOOK_SESSION_START, 2, "", "no", "|||It cannot block, but says: no"},
        {HOOK_STOP, 0, "{'decision':'approve','systemMessage':'hi'}", "", "|||It says: hi"},
        {HOOK_STOP, 0, "{'decision':'block','continue':false,'stopReason':'x'}", "", "halt|x||"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_TEXT(
            summed_up(hear(cases[i].point, cases[i].status, cases[i].output, cases[i].errors)),
            cases[i].wanted);
    ASSERT_HAS(summed_up(hear(HOOK_BEFORE_CALL, 0, "{'decision':", "")), "|||It printed bad JSON");
}

Test(answer, the_strictest_decision_holds_with_all_its_reasons)
{
    const char *outputs[] = {"{'permissionDecision':'ask','reason':'a','additionalContext':'x'}",
                             "{'decision':'block','reason':'b'}", "{'decision':'approve'}",
                             "{'decision':'block','reason':'c','additionalContext':'y'}"};
    answer_t joint = {0};
    for (size_t i = 0; i < ARRAY_COUNT(outputs); i++) {
        answer_t next = hear(HOOK_BEFORE_CALL, 0, outputs[i], "");
        answer_join(&joint, &next, test_arena());
    }
    ASSERT_TEXT(summed_up(joint), "block|b\n\nc|x\n\ny|");
}

Test(answer, any_output_gives_bounded_text_with_no_key)
{
    static const char *const keys[] = {
        "decision",      "permissionDecision", "reason",       "continue",          "stopReason",
        "systemMessage", "additionalContext",  "updatedInput", "hookSpecificOutput"};
    static const char *const values[] = {"'deny'",
                                         "'allow'",
                                         "'ask'",
                                         "false",
                                         "null",
                                         "7",
                                         "[]",
                                         "''",
                                         "'\\u0000\xff'",
                                         "'sk-4c1f9e7b2a6d90'",
                                         "{'command':'ls','timeout':1e999}",
                                         "{'decision':'block'}",
                                         "{'file_path':7,'questions':[null]}"};
    uint64_t seed = 20;
    for (int round = 0; round < 200; round++) {
        buf_t text = {0};
        buf_printf(&text, "%*ssk-4c1f9e7b2a6d90\n{", (int)test_random(&seed, 9), "\xff");
        for (uint64_t count = test_random(&seed, 6); count; count--) {
            json_put_key(&text, keys[test_random(&seed, ARRAY_COUNT(keys))]);
            if (test_random(&seed, 20))
                json_format(&text, values[test_random(&seed, ARRAY_COUNT(values))]);
            else
                buf_printf(&text, "\"a%*sz\"", 3 * ANSWER_TEXT_SIZE_MAX, "");
        }
        buf_puts(&text, test_random(&seed, 8) ? "}" : "");
        fuzz_run(&target_answers, buf_finish_bytes(&text, test_arena()));
    }
}

Test(answer, an_input_comes_back_from_a_script_as_it_went)
{
    static const struct {
        const char *tool, *ours, *theirs;
    } cases[] = {
        {"bash", "{'command':'ls','timeout':1.5,'unsandboxed':true,'reason':'r'}",
         "{'command':'ls','timeout':1500,'dangerouslyDisableSandbox':true,'description':'r'}"},
        {"edit", "{'path':'/work/a','old':'x','new':'y','all':true}",
         "{'file_path':'/work/a','old_string':'x','new_string':'y','replace_all':true}"},
        {"read", "{'path':'/tmp/a','limit':3}", "{'file_path':'/private/a','limit':3}"},
        {"grep", "{'pattern':'x','ignore_case':true,'files_only':true,'context':2}",
         "{'pattern':'x','-i':true,'output_mode':'files_with_matches','-C':2}"},
        {"ask", "{'question':'q','options':['a']}",
         "{'questions':[{'question':'q','header':'','multiSelect':false,"
         "'options':[{'label':'a','description':''}]}]}"},
        {"mcp__a__b", "{'path':'a'}", "{'path':'a'}"},
    };
    policy_t policy = {MODE_AUTO,       .workspace = "/work", .top = "/work",
                       .root = "/work", .sandboxed = true,    .tmp = "/private"};
    err_t err;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        tool_called_event_t called = {.name = cases[i].tool, .input = test_json(cases[i].ours)};
        json_object *theirs = tool_input_for_hooks(test_arena(), &policy, &called);
        ASSERT_TEXT(json_text(test_arena(), theirs), test_json(cases[i].theirs));
        ASSERT_TEXT(tool_input_from_hook(test_arena(), &policy, &called, theirs, &err),
                    called.input);
    }

    tool_called_event_t called = {.name = "bash",
                                  .input = test_json("{'command':'a','workdir':'b'}")};
    json_object *given = parse_json(test_json("{'command':'c'}"));
    ASSERT_TEXT(tool_input_from_hook(test_arena(), &policy, &called, given, &err),
                test_json("{'command':'c','workdir':'b'}"));
}
