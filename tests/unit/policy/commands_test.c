/* These lines are only judged, never run. */
#include "proto/base/list.h"
#include "tests/unit/policy/fixture.h"

#include <stdlib.h>

TestSuite(commands, .timeout = 120);

/* Whatever is asked must also be free after `always`, unless a rule asks for it. */
static void expect(policy_t policy, decision_t wanted, const char *const *lines)
{
    for (; *lines; lines++) {
        verdict_t verdict = fixture_judge(&policy, *lines);
        cr_expect_eq(verdict.decision, wanted, "%d for: %.200s", verdict.decision, *lines);
        if (verdict.decision != DECISION_ASK || strstr(verdict.summary, "every time") ||
            strstr(verdict.summary, "mode plan") || strstr(verdict.summary, "only once"))
            continue;
        policy_t granted = policy;
        granted.granted = verdict.rules;
        cr_expect_eq(fixture_judge(&granted, *lines).decision, DECISION_ALLOW, "asked again: %s",
                     *lines);
    }
}

#define EXPECT(policy, wanted, ...)                                                                \
    expect(policy, DECISION_##wanted, (const char *[]){__VA_ARGS__, NULL})

static policy_t usual(void)
{
    return POLICY(MODE_ASK, "+bash(git *)", "+bash(echo *)", "+bash(cd *)", "-bash(rm *)");
}

Test(commands, only_mode_auto_runs_a_command_unasked)
{
    for (session_mode_t mode = MODE_PLAN; mode < MODE_AUTO; mode++)
        EXPECT(POLICY(mode, NULL), ASK, "ls", "x=1", "# nothing", "[[ -f a ]]", "echo 'open");
    EXPECT(POLICY(MODE_AUTO, NULL), ALLOW, "ls > /a", "echo 'open");
}

Test(commands, a_denied_command_is_found_wherever_it_stands)
{
    EXPECT(usual(), DENY, "git status && rm a", "git status || rm a", "echo; rm a", "echo\nrm a",
           "echo | rm a", "rm a &", "! rm a", "(rm a)", "{ rm a; }", "echo $(rm a)", "echo `rm a`",
           "echo \"x $(echo `rm a`)\"", "echo `echo \\`rm a\\``", "echo <(rm a)", "echo > >(rm a)",
           "x=$(rm a)", "x=(1 $(rm a))", "export X=$(rm a)", "echo ${x:-$(rm a)}",
           "echo $((1 + $(rm a)))", "[[ -n $(rm a) ]]", "echo > $(rm a)", "git am <<E\n$(rm a)\nE",
           "git am <<E\n`rm a`\nE", "git am <<< $(rm a)", "f() { rm a; }", "time rm a",
           "for x in 1; do rm $x; done", "while :; do rm a; done", "if :; then :; else rm a; fi",
           "case x in x) rm a;; esac", "coproc rm a");
}

Test(commands, a_denied_command_is_found_however_it_is_spelt)
{
    EXPECT(usual(), DENY, "\\rm a", "\"rm\" a", "r''m a", "$'rm' a", "r\\\nm a", "rm\t  a",
           "X=1 rm a", "/bin/rm a", "\"$BIN\"/rm a", "rm $x", "rm *", ">/dev/null rm a");
    EXPECT(POLICY(MODE_AUTO, "-bash(git push -f)"), DENY, "git 'push' \"-f\"", "git push -f 2>&1");
}

Test(commands, a_deny_rule_looks_past_the_options_before_a_subcommand)
{
    policy_t policy = POLICY(MODE_AUTO, "-Bash(git push:*)", "-bash(kubectl delete *)");
    EXPECT(policy, DENY, "git -C app push", "git --no-pager -c a.b=c push origin",
           "git --git-dir=x -C \"$DIR\" push", "sudo /bin/git -C app push",
           "kubectl -n a delete b");
    EXPECT(policy, ALLOW, "git -C push log", "git -C \"$DIR\" log push", "git --version", "git -C");
    EXPECT(policy, ASK, "git -C app $VERB");
    EXPECT(POLICY(MODE_ASK, "+bash(git log:*)"), ASK, "git -c core.pager=x log");
}

Test(commands, a_deny_rule_sees_through_wrappers)
{
    EXPECT(usual(), DENY, "env rm a", "env -i -u X Y=1 rm a", "env -S 'rm a'", "sudo -u me rm a",
           "sudo --user me -- rm a", "sudo -Eume rm a", "command rm a", "exec rm a", "nohup rm a",
           "/usr/bin/time -o t rm a", "timeout -s KILL 5 rm a", "nice -n 5 rm a", "nice -5 rm a",
           "echo a | xargs rm", "xargs -n 1 -I {} rm {}", "find . -exec echo {} + -exec rm {} \\;",
           "sudo env nice rm a", "bash -c 'rm a'", "sh -ec 'echo; rm a'", "bash -c \"rm $x\"",
           "bash -o pipefail -c \"sh -c 'rm a'\"", "eval rm a", "eval 'echo; rm a'",
           "trap 'rm a' EXIT", "flock lock -c 'rm a'", "su me -c 'rm a'", "watch -n 1 rm a");
    EXPECT(POLICY(MODE_AUTO, "-bash(rm *)"), ALLOW, "command -v rm ls", "sudo git rm a",
           "xargs grep rm", "bash -c 'echo rm a'", "sh build.sh rm a", "bash --version", "env");
}

Test(commands, text_that_only_looks_like_a_command_is_free)
{
    EXPECT(usual(), ALLOW, "echo \"a; rm a\"", "echo '$(rm a)'", "echo \\$\\(rm a\\)", "git rm a",
           "git am <<'E'\n$(rm a)\nE", "echo a # ; rm a", "echo $HOME *.c {a,b}", "\"git\" log",
           "x=$(git log); echo \"$x\"", "for f in *; do echo $f; done", "echo größe && git log");
}

Test(commands, an_allow_rule_is_not_fooled)
{
    EXPECT(usual(), ASK, "echo hi; touch b", "echo $(touch b)", "./git log", "sudo git log",
           "PATH=. git log", "PATH=.; git log", "export PATH=.; git log", "'git log' a", "gitk a",
           "bash -c 'git log'", "echo 'open", "echo a\r# ; touch b", "echo a # note \\\ntouch b",
           "echo a \\\n # note \\\n touch b", "(echo a # note \\\ntouch b)",
           "echo | echo a # note \\\ntouch b", "echo $(echo a # note \\\ntouch b)");
    policy_t policy = POLICY(MODE_ASK, "+bash(env *)", "+bash(find *)", "+bash(sudo apt *)",
                             "+bash(sudo env *)", "+bash(ls*)", "+bash(sh -c *)");
    EXPECT(policy, ALLOW, "env ls", "find . -name a", "sudo apt update", "sh -c 'ls; ls'");
    EXPECT(policy, ASK, "env touch a", "find . -exec touch {} +", "apt update", "sudo env touch a",
           "sh -c 'ls; touch a'", "sh -c \"$x\"");
}

Test(commands, what_is_known_only_at_run_time_is_asked_if_a_rule_could_apply)
{
    policy_t policy = POLICY(MODE_AUTO, "-bash(rm *)", "?bash(git push*)");
    EXPECT(policy, ASK, "$x a", "$(echo rm) a", "r? a", "{rm,a}", "$'\\x72m' a", "git $x",
           "git p${x}", "eval \"$x\"", "echo rm a | sh", "sudo $x", "echo 'open",
           "echo @($(rm a))");
    EXPECT(policy, ALLOW, "ls $x", "git log $x", "[ -f a ]", "ls *.c");
    EXPECT(POLICY(MODE_AUTO, "-read(*.env)"), ALLOW, "$x a", "echo 'open");
}

Test(commands, a_redirection_is_judged_as_an_edit)
{
    policy_t policy = usual();
    EXPECT(policy, ALLOW, "echo x 2>&1", "echo x >/dev/null", "echo x >&2 3>&-", "echo x < a",
           "echo x &> /dev/null", "echo x > /dev/stderr", "echo x > >(git am)", "echo '>' a");
    EXPECT(policy, ASK, "echo x > a", "echo x >> a", "echo x &> a", "echo x >| a", "echo x <> a",
           "echo x >& a", "echo x 2> a", "{ echo x; } > a", "echo `echo x > a`", "> a");

    policy.mode = MODE_EDIT;
    fixture_link("work/vendor", "../home");
    EXPECT(policy, ALLOW, "echo x > a", "echo x > 'a b'", "echo x > '~'/a");
    EXPECT(policy, ASK, "echo x > ../out", "echo x > \"$HOME/out\"", "echo x > ~/out",
           "echo x > ~me/out", "echo x > vendor/a", "echo x > .git/config", "echo x > a*");

    policy.mode = MODE_PLAN;
    EXPECT(policy, DENY, "echo x > a", "sh -c 'echo x > a'");
    EXPECT(POLICY(MODE_AUTO, "-edit(*.lock)"), ASK, "ls > $x", "ls > 'open");
    EXPECT(POLICY(MODE_AUTO, "-edit"), DENY, "ls > $x");
    EXPECT(POLICY(MODE_AUTO, "-read(*.env)"), DENY, "cat < .env");
    EXPECT(POLICY(MODE_ASK, "+bash", "+edit"), ALLOW, "ls > $x");
}

Test(commands, a_relative_redirection_follows_cd)
{
    policy_t policy = POLICY(MODE_EDIT, "+bash", "-edit(sub/a)");
    fixture_link("work/deep", "../home");
    EXPECT(policy, DENY, "cd sub && ls > a", "cd sub; ls > a", "cd sub || exit; ls > a",
           "ls && cd sub && ls > a", "eval cd sub; ls > a", "cd deep; cd ../sub; ls > a");
    EXPECT(policy, ALLOW, "(cd sub); ls > a", "cd sub | ls > a", "cd sub > a", "cd sub & ls > a",
           "sh -c 'cd sub'; ls > a", "mkdir new && cd new && ls > a");
    EXPECT(policy, ASK, "cd .. && ls > a", "cd && ls > a", "cd $x; ls > a", "cd -; ls > a",
           "cd missing; ls > ../a", "ls || cd sub && ls > a", "if ls; then cd sub; fi; ls > a",
           "f() { ls > a; }; cd sub; f", "while ls > a; do cd ..; done",
           "env -C .. sh -c 'ls > a'");
}

Test(commands, a_rule_may_be_about_a_whole_line)
{
    policy_t policy = POLICY(MODE_AUTO, "-bash(cat * | tee*)", "-bash(git * --force)");
    EXPECT(policy, DENY, "cat a | tee b");
    EXPECT(policy, ALLOW, "git log; echo --force");
}

Test(commands, always_adds_one_rule_for_each_part_that_was_asked)
{
    policy_t policy = usual();
    verdict_t verdict = fixture_judge(&policy, "git log | wc  -l > sub/../n; ls *.c; ls *.c");
    cr_expect_str_eq(str_list_join(&verdict.rules, " ", test_arena()),
                     "edit(n) bash(| wc *) bash(ls \\*.c)");
    cr_expect_str_eq(verdict.summary, "bash: git log | wc -l > sub/../n; ls *.c; ls *.c");
    policy.granted = verdict.rules;
    EXPECT(policy, ASK, "ls a.c", "wc -l a");

    policy = POLICY(MODE_AUTO, "-bash(rm *)");
    policy.granted = fixture_judge(&policy, "echo ls | sh").rules;
    EXPECT(policy, ASK, "echo rm a | sh");
}

Test(commands, the_spellings_of_other_programs_are_understood)
{
    EXPECT(POLICY(MODE_AUTO, "-Bash(git push:*)"), DENY, "git push", "git push origin main");
    EXPECT(POLICY(MODE_AUTO, "-Bash(git push:*)"), ALLOW, "git pushy", "git log $x");
    EXPECT(POLICY(MODE_AUTO, "-Bash(git push:*)"), ASK, "git $x main");
    EXPECT(POLICY(MODE_AUTO, "-BASH ( git push * )"), DENY, "git push", "/bin/git push -f");
    policy_t policy = POLICY(MODE_ASK, "+Bash(npm run test:*)", "+bash(env *)");
    EXPECT(policy, ALLOW, "npm run test", "npm run test -- a", "npm run test:unit", "env");
    EXPECT(policy, ASK, "npm run tests", "npm run test; touch a", "envy");
}

Test(commands, in_mode_plan_no_rule_allows_a_redirection)
{
    policy_t policy = POLICY(MODE_PLAN, "+bash", "+edit");
    EXPECT(policy, DENY, "echo x > a", "echo x > $x", "cd $x; echo x >> a");
    EXPECT(policy, ALLOW, "ls 2>&1 >/dev/null", "echo '>'");
    EXPECT(POLICY(MODE_PLAN, "+bash", "+bash(if ls > a)"), ASK, "if ls > a");
}

Test(commands, a_redirection_is_held_to_the_rules_for_paths_and_spares_troupes_own_files)
{
    policy_t policy = POLICY(MODE_AUTO, "-Read(./sub/)", "-Edit(~/**)");
    EXPECT(policy, DENY, "cd sub && cat < kept", "ls > ../home/a");
    policy = POLICY(MODE_AUTO, "+edit", "+bash(ls > troupe/config.json)");
    EXPECT(policy, ASK, "ls > troupe/config.json", "cd sub; sh -c 'ls >> ../troupe/a'");
    EXPECT(policy, ALLOW, "ls > a", "ls > $x", "ls > 'open");
}

/* Each pair is a line that `always` is given for, and one that must be asked all the same. */
Test(commands, always_covers_no_more_than_was_shown)
{
    static const char *const pairs[][2] = {
        {"python3 <<E\none\nE", "python3 <<E\ntwo\nE"},
        {"python3 - <<< one", "python3 - <<< two"},
        {"echo one | psql db", "echo two | psql db"},
        {"node < one.js", "node < two.js"},
        {"sudo ruby <<< one", "sudo ruby <<< two"},
        {"{ perl; } <<< one", "{ perl; } <<< two"},
        {"f() { perl; }; f <<< one", "f() { perl; }; echo two | f"},
        {"exec <<< one; perl", "exec <<< two; perl"},
        {"echo one > >(perl)", "echo two > >(perl)"},
        {"cat > a.py <<< one; python3 a.py", "cat > a.py <<< two; python3 a.py"},
        {"x=one; perl -e \"$x\"", "x=two; perl -e \"$x\""},
        {"for f in a; do shred $f; done", "for f in *; do shred $f; done"},
        {"echo a | xargs shred", "echo * | xargs shred"},
        {"cd sub && shred *", "shred *"},
        {"docker run -i box", "docker run -i box <<< two"},
        {"make test <<< one", "make test <<< two"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(pairs); i++) {
        policy_t policy = usual();
        EXPECT(policy, ASK, pairs[i][0]);
        policy.granted = fixture_judge(&policy, pairs[i][0]).rules;
        cr_expect_eq(fixture_judge(&policy, pairs[i][1]).decision, DECISION_ASK, "%s", pairs[i][1]);
    }
}

Test(commands, always_still_covers_a_command_that_stands_alone_in_another_line)
{
    policy_t policy = usual();
    policy.granted = fixture_judge(&policy, "make $TARGET < /dev/null | tail -5").rules;
    EXPECT(policy, ALLOW, "make $TARGET", "git log | tail -5", "cd sub && make $TARGET");
    EXPECT(POLICY(MODE_ASK, "+bash(python3)"), ALLOW, "python3 <<< 'the user wrote that rule'");
}

Test(commands, always_adds_no_rule_for_an_interpreter_with_no_script)
{
    policy_t policy = usual();
    verdict_t verdict = fixture_judge(&policy, "python3");
    cr_expect(verdict.decision == DECISION_ASK && !verdict.rules.count);
    ASSERT_HAS(verdict.summary, "only once");
    verdict = fixture_judge(&policy, "make; python3");
    ASSERT_TEXT(str_list_join(&verdict.rules, " ", test_arena()), "bash(make; python3)");
}

Test(commands, a_denial_names_the_command_and_the_rule)
{
    policy_t policy = usual();
    ASSERT_HAS(fixture_judge(&policy, "touch b; sudo rm a").reason,
               "\"rm a\" is denied by the user's rule bash(rm *)");
}

Test(commands, a_request_says_so_if_the_line_could_not_be_parsed)
{
    policy_t policy = POLICY(MODE_AUTO, "-bash(rm *)");
    ASSERT_HAS(fixture_judge(&policy, "if ls").summary, "rules cannot be applied");
    ASSERT_LACKS(fixture_judge(&policy, "eval \"$X\"").summary, "rules cannot be applied");
}

Test(commands, always_adds_no_rules_past_its_limit_and_the_request_says_so)
{
    policy_t policy = usual();
    const char *below = FORMAT("shred %0*d", 31 * KIB, 0);
    cr_assert_eq(fixture_judge(&policy, below).rules.count, 1);

    verdict_t past = fixture_judge(&policy, FORMAT("%s; %s1", below, below));
    cr_assert(past.decision == DECISION_ASK && !past.rules.count);
    ASSERT_HAS(past.summary, "limit of 32 KiB");
}

Test(commands, a_line_past_the_bounds_is_asked)
{
    buf_t nested = {0};
    buf_t wrapped = {0};
    for (int i = 0; i < 300; i++) {
        buf_puts(&nested, "ls && ");
        buf_puts(&wrapped, "eval ");
    }
    buf_puts(&nested, "rm a");
    buf_puts(&wrapped, "rm a");
    EXPECT(POLICY(MODE_AUTO, "-bash(rm *)"), ASK, buf_finish(&nested, test_arena()),
           buf_finish(&wrapped, test_arena()));
}

Test(commands, without_the_parser_only_an_answer_that_needs_it_is_asked)
{
    setenv("PATH", test_path("empty"), 1);
    EXPECT(POLICY(MODE_ASK, "+bash"), ALLOW, "ls | wc");
    EXPECT(POLICY(MODE_AUTO, "-bash"), DENY, "ls");
    EXPECT(usual(), ASK, "git log", "rm a");
}

Test(commands, any_line_that_is_asked_is_free_after_always)
{
    static const char *const pieces[] = {
        "ls", "sudo", "sh -c", "eval", "xargs", "cd",  "$x", "*",  "'a b'", "\"",        ";",
        "&&", "|",    ">",     "\\*",  "$(ls)", "X=1", "..", "\n", "`ls`",  "find -exec"};
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        buf_t line = {0};
        buf_puts(&line, "touch a; ");
        for (int i = 0; i < 5; i++)
            buf_printf(&line, "%s ", pieces[test_random(&seed, ARRAY_COUNT(pieces))]);
        EXPECT(usual(), ASK, buf_finish(&line, test_arena()));
    }
}
