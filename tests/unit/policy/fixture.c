#include "tests/unit/policy/fixture.h"

policy_t fixture_policy(session_mode_t mode, const char *const *rules)
{
    test_write("work/sub/kept", "");
    test_write("home/kept", "");
    policy_t policy = {mode,
                       .workspace = test_path("work"),
                       .top = test_path("work"),
                       .root = test_path("work"),
                       .output = test_path("output"),
                       .home = test_path("home")};
    *LIST_PUSH(test_arena(), &policy.own) = test_path("work/troupe");
    for (; *rules; rules++) {
        str_list_t *list = **rules == '+'   ? &policy.rules.allow
                           : **rules == '?' ? &policy.rules.ask
                                            : &policy.rules.deny;
        str_list_add(list, *rules + 1, test_arena());
    }
    return policy;
}

policy_t fixture_sandboxed(policy_t policy)
{
    policy.sandboxed = policy.can_confine = true;
    policy.tmp = test_path("tmp");
    return policy;
}

void fixture_link(const char *name, const char *target)
{
    cr_assert_eq(symlink(target, test_path(name)), 0);
}

verdict_t fixture_judge(const policy_t *policy, const char *line)
{
    verdict_t verdict;
    policy_judge_command(test_arena(), policy, line, &verdict);
    return verdict;
}
