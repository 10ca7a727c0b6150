#include "proto/session/rule.h"
#include "tests/support/support.h"

TestSuite(rule, .timeout = 30);

Test(rule, one_that_can_match_nothing_is_refused_with_the_cause)
{
    static const char *const cases[][2] = {
        {"read()", "is no rule"},
        {"read( )", "is no rule"},
        {"bash(rm *", "is no rule"},
        {"raed(a)", "names no tool"},
        {"WebFetch(https://a.example/b)", "write fetch(a.example)"},
        {"WebSearch(a)", "names no tool"},
        {"unsandboxed(rm  -rf *)", "two spaces"},
        {"mcp__", "names no tool"},
        {"mcp__docs__", "names no tool"},
        {"mcp__docs.search", "names no tool"},
        {"Bash(rm:*),Read(.env)", "several rules"},
        {"bash('rm *')", "in quotes"},
        {"bash(:*)", "no command"},
        {"bash(rm  -rf *)", "two spaces"},
        {"bash(rm\u00A0*)", "no-break space"},
        {"bash(git push —force*)", "long dash"},
        {"plan(a)", "write plan alone"},
        {"read($PWD/a)", "variable"},
        {"read(~me/a)", "~NAME"},
        {"Read(.env:*)", "for commands"},
        {"read(!a)", "exception"},
        {"read(*/../a)", "after a star"},
        {"read({a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b}{a,b})", "too many"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        err_t err;
        cr_assert_eq(rule_check(test_arena(), cases[i][0], &err), -1, "%s", cases[i][0]);
        ASSERT_HAS(err.text, cases[i][0]);
        ASSERT_HAS(err.text, cases[i][1]);
    }
}

Test(rule, an_odd_one_that_can_match_is_taken)
{
    static const char *const rules[] = {"*",
                                        "*(./run)",
                                        "read($id.tsx)",
                                        "read(../*)",
                                        "read(a (1))",
                                        "bash(echo 'a  b')",
                                        "bash(\"$BIN\" \"$ARG\")",
                                        "bash($(which a) $(b))",
                                        "bash(echo 'a — b')",
                                        "mcp__*",
                                        "MCP__docs"};
    for (size_t i = 0; i < ARRAY_COUNT(rules); i++) {
        err_t err;
        cr_expect_eq(rule_check(test_arena(), rules[i], &err), 0, "%s", err.text);
    }
}

Test(rule, a_last_star_after_a_space_may_stand_for_nothing)
{
    cr_expect(rule_matches("bash(npm test *)", "bash", "npm test"));
    cr_expect_not(rule_matches("bash(npm test *)", "bash", "npm testify"));
    cr_expect_not(rule_matches("bash(npm test \\*)", "bash", "npm test"));
    cr_expect(rule_is_exact(rule_exact(test_arena(), "bash", "ls * \\*")));
    cr_expect_not(rule_is_exact("bash(ls *)") || rule_is_exact("bash"));
}

Test(rule, a_tool_is_named_in_any_case_and_as_other_programs_name_it)
{
    cr_expect(rule_covers("Read(a)", "grep"));
    cr_expect(rule_covers("MultiEdit", "edit"));
    cr_expect(rule_covers("Task", "agent"));
    cr_expect_not(rule_covers("Task", "task_kill"));
    cr_expect(rule_covers("mcp__docs", "mcp__docs__search"));
    cr_expect_not(rule_covers("mcp__docs", "mcp__docs2__search"));
    cr_expect_not(rule_covers("mcp__docs__a", "mcp__docs__a__b"));
}

Test(rule, one_for_an_interpreter_with_no_script_is_told_from_the_rest)
{
    static const char *const open[] = {"python3",         "/usr/bin/python3.11 -u",
                                       "python3 - a",     "bash -s a",
                                       "X=1 node",        "sudo -u me sh",
                                       "uv run python -", "docker exec -i box sh",
                                       "timeout 5 node",  "psql mine",
                                       "ssh box"};
    static const char *const closed[] = {"python3 a.py",
                                         "python3 -m pytest",
                                         "python3 --version",
                                         "which python3",
                                         "python3 <<E\na\nE",
                                         "echo a | sh",
                                         "sudo apt install python3",
                                         "psql -c 'select 1'",
                                         "ssh box uptime",
                                         "kubectl get node",
                                         "sudo systemctl restart php",
                                         "sqlite3 a.db .tables",
                                         "psql -l",
                                         "redis-cli ping",
                                         "make",
                                         "shfmt"};
    arena_t *arena = test_arena();
    for (size_t i = 0; i < ARRAY_COUNT(open); i++)
        cr_expect(rule_is_for_any_script(arena, rule_exact(arena, "bash", open[i])), "%s", open[i]);
    for (size_t i = 0; i < ARRAY_COUNT(closed); i++)
        cr_expect_not(rule_is_for_any_script(arena, rule_exact(arena, "bash", closed[i])), "%s",
                      closed[i]);
    cr_expect_not(rule_is_for_any_script(arena, "edit(python3)"));
}
