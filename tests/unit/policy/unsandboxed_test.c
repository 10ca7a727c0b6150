/* Commands that are to leave the sandbox. They are only judged, never run. */
#include "tests/unit/policy/fixture.h"

TestSuite(unsandboxed, .timeout = 120);

static verdict_t judge_for(policy_t policy, const char *line, const char *reason)
{
    verdict_t verdict;
    policy_judge_unsandboxed(test_arena(), &policy, line, reason, &verdict);
    if (verdict.decision <= DECISION_ASK)
        cr_expect_eq(policy_confinement(&policy, "bash", &verdict), confinement_none, "%s", line);
    return verdict;
}

static decision_t decide(policy_t policy, const char *line)
{
    return judge_for(policy, line, "it needs the socket").decision;
}

Test(unsandboxed, only_its_own_rules_free_it_and_they_must_cover_every_command)
{
    for (session_mode_t mode = MODE_PLAN; mode <= MODE_AUTO; mode++) {
        cr_expect_eq(decide(SANDBOXED(mode, "+bash", "+*", "+bash(ls)"), "ls"), DECISION_ASK);
        cr_expect_eq(decide(SANDBOXED(mode, "+unsandboxed(make *)"), "make"),
                     mode == MODE_PLAN ? DECISION_ASK : DECISION_ALLOW);
    }
    policy_t policy = SANDBOXED(MODE_AUTO, "+unsandboxed(make *)", "+bash(ls)");
    const char *asked[] = {"make; ls",       "make $(id)",         "make | tail",
                           "cd sub && make", "make 'open",         "make > ../out",
                           "make > $OUT",    "make > .git/config", "A=1 make"};
    for (size_t i = 0; i < ARRAY_COUNT(asked); i++)
        cr_expect_eq(decide(policy, asked[i]), DECISION_ASK, "%s", asked[i]);
    cr_expect_eq(decide(policy, "make a > log 2>&1 && make b"), DECISION_ALLOW);
    policy.workdir = test_path("home");
    cr_expect_eq(decide(policy, "make"), DECISION_ASK);
}

Test(unsandboxed, deny_and_ask_rules_hold)
{
    policy_t policy = SANDBOXED(MODE_AUTO, "+unsandboxed", "-bash(rm *)", "?bash(git push *)",
                                "-unsandboxed(docker *)", "?unsandboxed(ssh *)", "-edit(sub/)");
    cr_expect_eq(decide(policy, "make"), DECISION_ALLOW);
    cr_expect_eq(decide(policy, "sudo rm a"), DECISION_DENY);
    cr_expect_eq(decide(policy, "env docker ps"), DECISION_DENY);
    cr_expect_eq(decide(policy, "make > sub/a"), DECISION_DENY);
    cr_expect_eq(decide(policy, "git push"), DECISION_ASK);
    cr_expect_eq(decide(policy, "ssh far"), DECISION_ASK);
    cr_expect_eq(decide(SANDBOXED(MODE_AUTO, "+unsandboxed", "-unsandboxed(rm *)"), "$x a"),
                 DECISION_ASK);
    cr_expect_eq(decide(SANDBOXED(MODE_AUTO, "-unsandboxed"), "ls"), DECISION_DENY);
}

Test(unsandboxed, the_request_shows_the_command_and_the_reason_and_offers_a_rule)
{
    policy_t policy = SANDBOXED(MODE_AUTO, NULL);
    verdict_t verdict = judge_for(policy, "make install", "it needs\n\n\x1b[2J/usr");
    ASSERT_TEXT(verdict.summary,
                "unsandboxed: make install (the model's reason: it needs \\x1b[2J/usr)");
    ASSERT_TEXT(verdict.detail, "# The model's reason: it needs \\x1b[2J/usr\nmake install");
    ASSERT_TEXT(str_list_join(&verdict.rules, " ", test_arena()), "unsandboxed(make install *)");
    policy.granted = verdict.rules;
    cr_expect_eq(decide(policy, "make install -j2"), DECISION_ALLOW);
    cr_expect_eq(judge_for(policy, "python3", "why").rules.count, 0);
    cr_expect_eq(judge_for(SANDBOXED(MODE_PLAN, NULL), "make", "why").rules.count, 0);
}

Test(unsandboxed, it_needs_a_reason_unless_the_sandbox_is_off)
{
    verdict_t verdict = judge_for(SANDBOXED(MODE_AUTO, "+unsandboxed"), "make", " ");
    cr_assert_eq(verdict.decision, DECISION_FAIL);
    ASSERT_HAS(verdict.reason, "`reason` is missing");
    cr_expect_eq(judge_for(POLICY(MODE_AUTO, "-unsandboxed"), "make", NULL).decision,
                 DECISION_ALLOW);
}
