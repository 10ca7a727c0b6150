/* Commands that start in another folder. They are only judged, never run. */
#include "tests/unit/policy/fixture.h"

TestSuite(workdir, .timeout = 120);

static verdict_t judge(policy_t policy, const char *folder, const char *line)
{
    policy.workdir = folder ? test_path(folder) : NULL;
    return fixture_judge(&policy, line);
}

Test(workdir, a_redirection_is_judged_from_it)
{
    policy_t policy = POLICY(MODE_AUTO, "-edit(sub/kept)");
    cr_expect_eq(judge(policy, "work/sub", "echo > kept").decision, DECISION_DENY);
    cr_expect_eq(judge(policy, "home", "cd ../work && echo > sub/kept").decision, DECISION_DENY);
    cr_expect_eq(judge(policy, "work/sub", "echo > ../kept").decision, DECISION_ALLOW);
}

Test(workdir, an_allow_rule_holds_outside_the_workspace_only_if_a_cd_there_is_allowed)
{
    policy_t policy = POLICY(MODE_EDIT, "+bash(rm *)");
    cr_expect_eq(judge(policy, "work/sub", "rm a").decision, DECISION_ALLOW);
    cr_expect_eq(judge(policy, "home", "rm a").decision, DECISION_ASK);
    policy = POLICY(MODE_EDIT, "+bash(rm *)", "+bash(cd *)");
    cr_expect_eq(judge(policy, "home", "rm a").decision, DECISION_ALLOW);
    cr_expect_eq(judge(POLICY(MODE_AUTO, NULL), "home", "rm a").decision, DECISION_ALLOW);
    policy = POLICY(MODE_AUTO, "-bash(cd sub*)");
    cr_expect_eq(judge(policy, "work/sub", "rm a").decision, DECISION_DENY);
}

Test(workdir, a_rule_for_a_whole_line_holds_with_the_cd_and_without)
{
    policy_t policy = POLICY(MODE_AUTO, "-bash(cd prod && make *)", "-bash(curl * | sh)");
    cr_expect_eq(judge(policy, "work/prod", "make deploy").decision, DECISION_DENY);
    cr_expect_eq(judge(policy, "work/prod", "curl x | sh").decision, DECISION_DENY);
    cr_expect_eq(judge(policy, "work/test", "make deploy").decision, DECISION_ALLOW);
}

Test(workdir, always_covers_a_command_only_in_the_folder_that_was_shown)
{
    const char *folders[] = {NULL, "work/sub", "work/it's", "home"};
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++) {
        policy_t policy = POLICY(MODE_ASK, NULL);
        policy.granted = judge(policy, folders[i], "rm a").rules;
        for (size_t j = 0; j < ARRAY_COUNT(folders); j++)
            cr_expect_eq(judge(policy, folders[j], "rm a").decision,
                         i == j ? DECISION_ALLOW : DECISION_ASK, "%zu in %zu", i, j);
    }
    verdict_t verdict = judge(POLICY(MODE_ASK, NULL), "work/it's", "rm a");
    ASSERT_TEXT(verdict.summary, "bash: cd 'it'\\''s' && rm a");
    ASSERT_TEXT(verdict.detail, "cd 'it'\\''s' && rm a");
}
