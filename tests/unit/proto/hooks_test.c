#include "proto/session/hooks.h"

#include "proto/session/gate.h"
#include "proto/session/tools.h"
#include "tests/support/support.h"

TestSuite(matcher, .timeout = 30);

static bool matches(const char *matcher, const char *tool)
{
    return hook_matches(&(hook_t){HOOK_BEFORE_CALL, .matcher = matcher}, HOOK_BEFORE_CALL,
                        tool_hook_name(tool));
}

Test(matcher, names_match_exactly_and_expressions_anywhere)
{
    static const struct {
        const char *matcher;
        const char *matched;
        const char *passed;
    } cases[] = {
        {"Edit|Write", "write", "plan"},
        {"Edit, Write", "edit", "read"},
        {"bash", "bash", "read"},
        {"Task", "agent", "task_output"},
        {"apply_patch", "edit", "bash"},
        {"mcp__docs__get", "mcp__docs__get", "mcp__docs__get_all"},
        {"mcp__.*__write", "mcp__fs__write_file", "write"},
        {"^(?:Write|Edit)$", "edit", "plan"},
        {"^(?!Read$|Glob$)\\w+", "bash", "read"},
        {"Web.*", "fetch", "bash"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        const char *matcher = cases[i].matcher;
        cr_expect_eq(hook_check_matcher(matcher, &(err_t){0}), 0, "%s", matcher);
        cr_expect(matches(matcher, cases[i].matched), "%s", matcher);
        cr_expect_not(matches(matcher, cases[i].passed), "%s", matcher);
    }
    cr_expect(matches(NULL, "bash") && matches("", "bash") && matches("*", "bash"));
}

Test(matcher, a_hook_is_for_its_own_point_and_a_stop_ignores_its_matcher)
{
    hook_t hook = {HOOK_STOP, .matcher = "Bash"};
    cr_expect(hook_matches(&hook, HOOK_STOP, NULL));
    cr_expect_not(hook_matches(&hook, HOOK_BEFORE_CALL, "Bash"));
}

Test(matcher, one_that_is_invalid_is_explained_and_one_that_is_too_slow_matches)
{
    err_t err;
    cr_assert_neq(hook_check_matcher("Bash(", &err), 0);
    ASSERT_HAS(err.text, "closing parenthesis");
    cr_expect(
        matches("^(\\w|\\w\\w)+\\W", "mcp__aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa__a"));
}

Test(matcher, whatever_is_refused_guards_every_call)
{
    static const char bytes[] = "Bash|*.+?()[]{}^$\\1,! ";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char matcher[12] = "";
        for (size_t i = 0, size = test_random(&seed, sizeof matcher); i < size; i++)
            matcher[i] = bytes[test_random(&seed, sizeof bytes - 1)];
        cr_assert(matches(matcher, "bash") || hook_check_matcher(matcher, &(err_t){0}) == 0, "%s",
                  matcher);
    }
}

static decision_t heed(hook_decision_t decision, session_mode_t mode, verdict_t verdict)
{
    verdict.summary = "bash: make";
    gate_heed_hooks(test_arena(), &(hook_verdict_t){.decision = decision}, mode, "bash",
                    json_parse_object(test_arena(), "{}"), &verdict);
    return verdict.decision;
}

Test(hook_verdict, an_allow_frees_only_what_the_mode_asks_and_an_ask_softens_no_denial,
     .timeout = 30)
{
    const verdict_t asked = {.decision = DECISION_ASK};
    cr_expect_eq(heed(HOOK_ALLOW, MODE_ASK, asked), DECISION_ALLOW);
    cr_expect_eq(heed(HOOK_ALLOW, MODE_PLAN, asked), DECISION_ASK);
    cr_expect_eq(heed(HOOK_ALLOW, MODE_AUTO, asked), DECISION_ASK);
    cr_expect_eq(heed(HOOK_ALLOW, MODE_ASK, (verdict_t){DECISION_ASK, .unsandboxed = true}),
                 DECISION_ASK);
    cr_expect_eq(heed(HOOK_ASK, MODE_AUTO, (verdict_t){0}), DECISION_ASK);
    cr_expect_eq(heed(HOOK_ASK, MODE_AUTO, (verdict_t){.decision = DECISION_DENY}), DECISION_DENY);
}
