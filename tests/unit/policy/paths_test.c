#include "tests/unit/policy/fixture.h"

#include <errno.h>

TestSuite(paths, .timeout = 30);

static place_t locate(const policy_t *policy, const char *path)
{
    place_t place;
    err_t err;
    cr_assert_eq(policy_locate(test_arena(), policy, path, &place, &err), 0, "%s", err.text);
    return place;
}

static verdict_t judge(const policy_t *policy, const char *tool, const char *path)
{
    place_t place = locate(policy, path);
    verdict_t verdict;
    policy_judge_path(test_arena(), policy, tool, &place, &verdict);
    return verdict;
}

#define EXPECT(policy, tool, path, wanted)                                                         \
    cr_expect_eq(judge(policy, tool, path).decision, DECISION_##wanted, "%s %s", tool, path)

Test(paths, each_mode_decides_as_its_row_says)
{
    static const char *const calls[][2] = {
        {"read", "a"},
        {"grep", ""},
        {"edit", "a"},
        {"write", "new/a"},
        {"edit", ".git/config"},
        {"write", "sub/.git"},
        {"read", "../far"},
        {"glob", "/"},
        {"write", "../work2/a"},
        {"read", "../output/c1"},
        {"write", "../output/c1"},
        {"edit", ".gitignore"},
    };
    /* Free, asked or denied. */
    static const char *const rows[] = {[MODE_PLAN] = "ffddddaadfdd",
                                       [MODE_ASK] = "ffaaaaaaafaa",
                                       [MODE_EDIT] = "ffffaaaaafaf",
                                       [MODE_AUTO] = "ffffffffffff"};
    for (session_mode_t mode = MODE_PLAN; mode <= MODE_AUTO; mode++) {
        policy_t policy = POLICY(mode, NULL);
        char row[ARRAY_COUNT(calls) + 1] = "";
        for (size_t i = 0; i < ARRAY_COUNT(calls); i++)
            row[i] = "fa!d"[judge(&policy, calls[i][0], calls[i][1]).decision];
        cr_expect_str_eq(row, rows[mode]);
    }
}

Test(paths, deny_beats_ask_beats_allow_beats_the_mode)
{
    policy_t policy = POLICY(MODE_PLAN, "+edit(src/*)", "?edit(src/a*)", "-write(src/ab*)");
    EXPECT(&policy, "write", "top", DENY);
    EXPECT(&policy, "write", "src/x/y", ALLOW);
    EXPECT(&policy, "write", "src/a", ASK);
    EXPECT(&policy, "write", "src/ab", DENY);
    EXPECT(&policy, "edit", "src/ab", ASK);
    ASSERT_HAS(judge(&policy, "write", "src/ab").reason, "write(src/ab*)");
    ASSERT_HAS(judge(&policy, "write", "top").reason, "mode plan");
}

/* F26 */
Test(paths, links_and_dots_are_resolved_before_rules_are_matched)
{
    policy_t policy = POLICY(MODE_ASK, "+edit(out/**)", "+edit(vendor/*)", "-read(*.env)");
    fixture_link("work/vendor", "../home");
    fixture_link("work/harmless", "sub/.env");
    test_write("work/out/kept", "");
    fixture_link("work/out/dangling", test_path("nowhere/a"));
    fixture_link("door", "work");

    EXPECT(&policy, "write", "./out//new/deep/a", ALLOW);
    EXPECT(&policy, "write", test_path("door/out/a"), ALLOW);
    EXPECT(&policy, "write", "out/../a", ASK);
    EXPECT(&policy, "write", "out/dangling", ASK);
    EXPECT(&policy, "write", "out/missing/../../vendor/a", ASK);
    EXPECT(&policy, "grep", "harmless", DENY);
    ASSERT_HAS(judge(&policy, "write", "vendor/a").summary, test_path("home/a"));
    cr_expect_str_eq(locate(&policy, "vendor/../x").real, test_path("x"));
    cr_expect_str_eq(locate(&policy, "/../..").real, "/");
    cr_expect_str_eq(locate(&policy, "sub/...").name, "sub/...");
}

Test(paths, a_loop_of_links_or_an_endless_path_is_an_error)
{
    policy_t policy = POLICY(MODE_AUTO, NULL);
    fixture_link("work/loop", "loop");
    place_t place;
    err_t err;
    cr_assert_eq(policy_locate(test_arena(), &policy, "loop/a", &place, &err), -1);
    cr_assert_eq(err.number, ELOOP);
    const char *endless = arena_printf(test_arena(), "%05000d", 0);
    cr_assert_eq(policy_locate(test_arena(), &policy, endless, &place, &err), -1);
    cr_assert_eq(err.number, ENAMETOOLONG);
}

Test(paths, a_tilde_is_the_home_in_a_path_and_in_a_rule)
{
    policy_t policy = POLICY(MODE_AUTO, "-read(~/.ssh/*)");
    test_write("home/.ssh/id", "");
    EXPECT(&policy, "read", "~/.ssh/id", DENY);
    EXPECT(&policy, "grep", "../home/.ssh", DENY);
    EXPECT(&policy, "read", "~/kept", ALLOW);
}

Test(paths, always_adds_a_rule_for_that_file_alone_unless_a_rule_asks)
{
    policy_t policy = POLICY(MODE_ASK, "?edit(*.lock)");
    policy.rules.allow = judge(&policy, "write", "sub/../a*").rules;
    EXPECT(&policy, "write", "a*", ALLOW);
    EXPECT(&policy, "edit", "a*", ALLOW);
    EXPECT(&policy, "edit", "ab", ASK);

    verdict_t verdict = judge(&policy, "edit", "a.lock");
    cr_expect_eq(verdict.rules.count, 0);
    ASSERT_HAS(verdict.summary, "edit(*.lock) asks every time");
}

static bool shows(const policy_t *policy, const char *tool, const char *searched, const char *found)
{
    place_t places[] = {locate(policy, searched), locate(policy, found)};
    return policy_shows(test_arena(), policy, tool, &places[0], &places[1]);
}

/* F26 */
Test(paths, a_search_shows_only_what_needs_no_more_asking_than_it_had)
{
    policy_t policy = POLICY(MODE_ASK, "-read(*.env)", "?read(sub/*)");
    cr_expect(shows(&policy, "grep", ".", "a"));
    cr_expect(shows(&policy, "grep", "../home", "../home/kept"));
    cr_expect(shows(&policy, "grep", "sub", "sub/kept"));
    cr_expect_not(shows(&policy, "grep", ".", "sub/kept"));
    cr_expect_not(shows(&policy, "grep", "sub", "sub/.env"));
    cr_expect_not(shows(&policy, "glob", ".", ".env"));
}
