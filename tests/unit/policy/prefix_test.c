/* The rules that `always` offers, and what they cover. These lines are only judged, never run. */
#include "proto/session/rule.h"
#include "tests/unit/policy/fixture.h"

TestSuite(prefix, .timeout = 120);

static const char *offered(const policy_t *policy, const char *line)
{
    str_list_t rules = fixture_judge(policy, line).rules;
    return str_list_join(&rules, " ", test_arena());
}

/* Answers `always` to each line that is asked, and counts those. */
static int play(policy_t *policy, const char *const *lines)
{
    int asked = 0;
    for (; *lines; lines++) {
        verdict_t verdict = fixture_judge(policy, *lines);
        asked += verdict.decision != DECISION_ALLOW;
        LIST_EACH (rule, &verdict.rules) {
            cr_expect_eq(rule_check(test_arena(), *rule, &(err_t){0}), 0, "%s", *rule);
            str_list_add(&policy->granted, *rule, test_arena());
        }
    }
    return asked;
}

#define PLAY(policy, ...) play(policy, (const char *[]){__VA_ARGS__, NULL})

Test(prefix, always_offers_the_program_and_its_subcommand)
{
    static const char *const pairs[][2] = {
        {"npm test --silent", "bash(npm test *)"},
        {"npm run build", "bash(npm run build *)"},
        {"git commit -m 'a b'", "bash(git commit *)"},
        {"make test", "bash(make test *)"},
        {"make sub -j2", "bash(make sub *)"},
        {"make -j2", "bash(make *)"},
        {"cargo test $NAME", "bash(cargo test *)"},
        {"pytest -x tests/a.py", "bash(pytest *)"},
        {"./gradlew test", "bash(./gradlew test *)"},
        {"ruff check sub", "bash(ruff check *)"},
        {"cmake --build out -j2", "bash(cmake --build *)"},
        {"npm test || echo failed", "bash(npm test *)"},
        {"eslint sub", "bash(eslint *)"},
        {"cd sub && npm test 2>&1 | tail -20", "bash(npm test *) bash(| tail *)"},
    };
    policy_t policy = SANDBOXED(MODE_ASK, NULL);
    for (size_t i = 0; i < ARRAY_COUNT(pairs); i++)
        cr_expect_str_eq(offered(&policy, pairs[i][0]), pairs[i][1]);
}

Test(prefix, what_could_do_anything_with_other_arguments_gets_an_exact_rule)
{
    static const char *const lines[] = {"bash a.sh",
                                        "python3.11 -m pytest",
                                        "node a.js",
                                        "sudo make",
                                        "env make",
                                        "timeout 9 make",
                                        "npx jest",
                                        "uv run pytest",
                                        "docker run box",
                                        "ssh far ls",
                                        "find ..",
                                        "awk -f a",
                                        "sed -i 1d a",
                                        "git -c a=b commit",
                                        "rm a",
                                        "/bin/rm a",
                                        "mv a b",
                                        "dd of=a",
                                        "chmod +x a",
                                        "kill 1",
                                        "git push",
                                        "git reset --hard",
                                        "git clean -f",
                                        "git checkout a",
                                        "git restore a",
                                        "npm publish",
                                        "npm exec a",
                                        "npm --prefix a test",
                                        "npm run",
                                        "npm",
                                        "go run a.go",
                                        "curl a.test",
                                        "CI=1 npm test",
                                        "cat ../a",
                                        "base32 a",
                                        "git show HEAD:.env",
                                        "source a",
                                        "yarn node a.js",
                                        "pnpm tsx a.ts",
                                        "rails runner a",
                                        "cmake -E echo",
                                        "docker-compose -f a up",
                                        "rimraf out",
                                        "hyperfine make",
                                        "unheard-of python3 a.py"};
    policy_t policy = SANDBOXED(MODE_ASK, NULL);
    for (size_t i = 0; i < ARRAY_COUNT(lines); i++)
        cr_expect_str_eq(offered(&policy, lines[i]), rule_exact(test_arena(), "bash", lines[i]));
}

Test(prefix, a_granted_pattern_is_a_pattern_and_an_exact_rule_stays_exact)
{
    policy_t policy = SANDBOXED(MODE_ASK, NULL);
    str_t rules[] = {"bash(npm test *)", "Bash(npm run:*)", "bash(rm \\*)", "Bash(rm a)",
                     "bash(tee a)"};
    policy.granted = (str_list_t){.items = rules, .count = ARRAY_COUNT(rules)};
    const char *free_lines[] = {"npm test", "npm test -- a", "npm run lint", "rm *", "rm a"};
    for (size_t i = 0; i < ARRAY_COUNT(free_lines); i++)
        cr_expect_eq(fixture_judge(&policy, free_lines[i]).decision, DECISION_ALLOW, "%s",
                     free_lines[i]);
    const char *asked[] = {"npm testify",    "rm b",        "rm",
                           "cd sub && rm *", "tee a <<< b", "cd .. && npm test"};
    for (size_t i = 0; i < ARRAY_COUNT(asked); i++)
        cr_expect_eq(fixture_judge(&policy, asked[i]).decision, DECISION_ASK, "%s", asked[i]);
}

Test(prefix, after_always_a_second_fix_asks_for_nothing_and_no_file_is_open)
{
    policy_t policy = SANDBOXED(MODE_ASK, NULL);
    test_write("work/web/a.js", "");
    cr_expect_eq(PLAY(&policy, "rg -n parseDate sub", "sed -n 1,40p sub/kept",
                      "cd sub && npm test -- date 2>&1 | tail -20",
                      "npm run lint 2>&1 | grep -v ok", "git diff",
                      "git add sub/kept && git status --short",
                      "git commit -m \"$(cat <<'E'\nFix dates\nE\n)\""),
                 4);
    cr_expect_eq(PLAY(&policy, "grep -rn total web | head", "cat web/a.js",
                      "cd web && npm test 2>&1 | grep -A5 FAIL | tail -n 40",
                      "npm run lint -- --fix", "git diff --stat", "git add -A && git status",
                      "git commit -am \"$(cat <<'E'\nFix totals\nE\n)\""),
                 0);

    const char *asked[] = {"tail ~/kept",
                           "npm test | tail ~/kept",
                           "npm test | cat .env",
                           "npm test; tail < .env",
                           "npm test | tail < ~/kept",
                           "npm test | grep -r KEY",
                           "npm test | grep -f .env",
                           "cat <<< $KEY",
                           "cat <<< a < ~/kept",
                           "npm test | tail $FILE",
                           "npm test | grep KEY </dev/null",
                           "npm test | grep KEY 0>/dev/null",
                           "npm test; grep KEY 3<<< a"};
    for (size_t i = 0; i < ARRAY_COUNT(asked); i++)
        cr_expect_eq(fixture_judge(&policy, asked[i]).decision, DECISION_ASK, "%s", asked[i]);
}
