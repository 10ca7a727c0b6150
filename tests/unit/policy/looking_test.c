/* Where a command runs, and which only look. These lines are only judged, never run. */
#include "tests/unit/policy/fixture.h"

TestSuite(looking, .timeout = 120);

typedef enum { LOOKS, OUTSIDE, CONFINED, ASKED, DENIED } fate_t;

static fate_t fate_of(policy_t policy, const char *line)
{
    verdict_t verdict = fixture_judge(&policy, line);
    if (verdict.decision != DECISION_ALLOW &&
        !(verdict.decision == DECISION_ASK && policy.approved))
        return verdict.decision == DECISION_ASK ? ASKED : DENIED;
    confinement_t confinement = policy_confinement(&policy, "bash", &verdict);
    return !confinement ? OUTSIDE : confinement == CONFINED_READ_ONLY ? LOOKS : CONFINED;
}

static void expect(policy_t policy, fate_t wanted, const char *const *lines)
{
    for (; *lines; lines++) {
        fate_t fate = fate_of(policy, *lines);
        cr_expect_eq(fate, wanted, "%d for: %s", fate, *lines);
    }
}

#define EXPECT(policy, wanted, ...) expect(policy, wanted, (const char *[]){__VA_ARGS__, NULL})

Test(looking, a_command_that_only_looks_is_free_in_the_read_only_sandbox)
{
    test_write("work/a.c", "");
    for (session_mode_t mode = MODE_PLAN; mode < MODE_AUTO; mode++)
        EXPECT(SANDBOXED(mode, NULL), LOOKS, "ls", "cd sub && cat kept | wc -l", "cd sub");
    policy_t policy = SANDBOXED(MODE_ASK, NULL);
    EXPECT(policy, LOOKS, "ls -la sub 2>&1 >/dev/null; pwd", "cat *.c sub/k?pt {a,b}.c [a-c].c",
           "head -n 5 a.c || echo none", "wc -l < a.c", "sed -n '1,5p;/^}/q' a.c", "cat sub/../a.c",
           "find . -type f -not -name '*.o' | sort -u", "diff -u a.c sub/kept", "command -v make",
           "[ -f a.c ] && stat a.c", "jq -r '.scripts.env' a.c", "cd sub; cat ../a.c",
           "git status -sb && git --no-pager log --oneline -5 main..HEAD -- sub", "git branch -a",
           "git -C sub diff HEAD~1 --stat", "git show HEAD@{1}:a.c", "git blame -L 1,5 a.c",
           "git stash list", "git rev-parse --show-toplevel", "cat <<'E'\n$HOME\nE");
    policy.workdir = test_path("work/sub");
    EXPECT(policy, LOOKS, "cat kept ../a.c");
    EXPECT(policy, ASKED, "cat ../../home/kept");
    policy.workdir = test_path("home");
    EXPECT(policy, ASKED, "ls");
}

Test(looking, so_are_the_lines_that_models_write)
{
    EXPECT(SANDBOXED(MODE_ASK, NULL), LOOKS, "git log --oneline @{u}..HEAD; echo \"exit: $?\" $?",
           "echo \"Files: $(ls | wc -l)\"", "diff <(sort sub/kept) <(git show HEAD:sub/kept)",
           "awk -F/ -v n=2 'NR>=1 && /a|b/ {print $n}' sub/kept | paste -sd/",
           "ls | sed -E 's/^[[:space:]]*([^ ]+)\\/$/  \\1/g; s#a/b##'", "xxd -l 64 sub/kept",
           "sed -n '/^int [a-z]/,/^}/{n;p;}' sub/kept", "git stash show -p stash@{0}",
           "git remote -v && git remote get-url origin", "git symbolic-ref --short HEAD",
           "# see\nrg -n 'a|b' --glob '!*.md' . 2>/dev/null | head -50 || true");
}

Test(looking, no_script_or_substitution_reads_what_the_line_does_not_name)
{
    EXPECT(SANDBOXED(MODE_ASK, NULL), ASKED, "echo $(cat sub/kept)", "echo \"$(cat ../a)\"",
           "echo \"$(cat sub/kept)\"/*", "cat \"$(ls)\"", "cat a$?", "echo \"${?:+$HOME}\"",
           "\"$(echo echo)\" a", "cat <(cat ../a)", "awk 'BEGIN {system(\"id\")}'",
           "awk '{getline a < \"../a\"}'", "awk '{print | \"sh\"}'", "awk -f a", "awk 1 -F ../a",
           "awk 'BEGIN {ARGV[1] = \"../a\"}'", "awk 'BEGIN {print ENVIRON[\"A\"]}'", "sed s/a/b/e",
           "sed 's/a/b/w c'", "sed 's/[/]/g;s/e;/g/'", "sed '1{r ../a\n}'", "xxd -r a b",
           "git stash drop", "git remote add a b", "git cat-file -p HEAD:.env");
}

Test(looking, one_that_names_what_the_sandbox_hides_is_asked_and_the_request_says_why)
{
    policy_t policy = SANDBOXED(MODE_ASK, "+read(/tmp/*)", "+read(/proc/*)", "+read(~/*)");
    *LIST_PUSH(test_arena(), &policy.sandbox.hide) = test_path("work/sub");
    EXPECT(policy, ASKED, "cat sub/kept", "ls /tmp", "cat /proc/1/status", "ls ~/.ssh");
    verdict_t verdict = fixture_judge(&policy, "cat sub/kept");
    ASSERT_HAS(verdict.summary, "the sandbox hides");
}

Test(looking, patterns_and_ordinary_words_are_not_paths)
{
    test_write("work/.env", "");
    EXPECT(SANDBOXED(MODE_ASK, NULL), LOOKS, "rg /etc/passwd sub", "grep -rn '../x' .", "rg .env",
           "grep -e /etc -e id_rsa sub/kept", "grep -rn --include=*.pem -A2 /usr .", "echo .env ..",
           "rg -g '*.env' -- --force", "find . -name .env -o -name 'id_*'", "cut -d/ -f1 sub/kept",
           "git log --grep /etc -S../x", "tr / _ < sub/kept", "sed -n /etc/p sub/kept", "cat '~'/a",
           "grep -rn -e id_user sub");
}

Test(looking, one_that_names_a_path_which_read_would_ask_for_is_asked)
{
    policy_t policy = SANDBOXED(MODE_EDIT, NULL);
    test_write("work/.env", "");
    fixture_link("work/out", "../home");
    fixture_link("work/sub/é", "../../home/kept");
    EXPECT(policy, ASKED, "cat ../home/kept", "ls /", "cat out/kept", "ls ~", "cat ~/kept",
           "ls ~root", "cd .. && ls", "cd; ls", "cd - && ls", "cd out && ls", "cd none; cat ../a",
           "git -C .. status", "git --git-dir=../x log", "git diff --no-index ../home/kept a",
           "grep --file=../home/kept a", "grep -f../home/kept a", "grep -e a ../home/kept",
           "grep --reg=a ../home/kept", "rg --files ..", "wc < ../home/kept", "cat ../h*/kept",
           "cat */kept", "cat sub/?", "cat {sub,..}/a", "cat {~,a}/kept", "cat .{.,x}/a",
           "echo ../*", "cat .env", "cat .e*", "cat .en{u..w}", "git show HEAD:.env",
           "git log -L1,2:.env", "cat troupe/config.json", "find .. -name a",
           "find . -newer ../home/kept", "grep --label -m root ../home/kept",
           "diff -Lx ../home/kept sub/kept", "grep --label -- -R a .",
           "cat 3< . < /dev/fd/3/out/kept");
    EXPECT(policy, ASKED, "find -L .", "find . -follow", "rg -nL a", "grep -R a .", "diff sub .",
           "grep --deref a", "wc --files0-from=list", "ls | xargs cat", "cat $(ls)", "wc < $x");
    EXPECT(SANDBOXED(MODE_ASK, "+read(~/*)"), LOOKS, "cat ~/kept");
}

Test(looking, what_writes_runs_a_program_or_shows_the_environment_is_asked)
{
    EXPECT(SANDBOXED(MODE_EDIT, NULL), ASKED, "ls && make", "ls > a", "./ls", "sudo ls",
           "sort -uo a a", "find . -delete", "find . -exec ls \\;", "sed -i 1d a",
           "sed -n 'r ../x' a", "uniq a b", "sed -n --expr='1e id' 1p", "rg --pre sh a",
           "git branch new", "git branch -D old", "git stash", "git -c core.pager=x log",
           "git diff --output=a", "command ls", "ls 'open", "env", "printenv", "echo $HOME",
           "cat <<< $HOME", "cat <<E\n$HOME\nE", "jq -n env", "jq -n '$ENV.A'", "PATH=. ls",
           "[[ -f /a ]] && ls", "cd() { true; }; cd sub; cat ../a",
           "cd sub; while ls; do cd ..; done", "printf -v PATH .; ls", "# nothing");
}

Test(looking, a_cd_that_cdpath_may_lead_elsewhere_is_asked)
{
    policy_t policy = SANDBOXED(MODE_ASK, "+bash(make)");
    test_write("home/other/kept", "");
    *LIST_PUSH(test_arena(), &policy.env) = ARENA_CONCAT(test_arena(), "PATH=", getenv("PATH"));
    *LIST_PUSH(test_arena(), &policy.env) = ARENA_CONCAT(test_arena(), "CDPATH=.:", policy.home);
    EXPECT(policy, ASKED, "cd other && cat kept", "cd other && make");
    EXPECT(policy, LOOKS, "cd sub && ls", "cd ./other && ls");
}

Test(looking, deny_and_ask_rules_beat_it)
{
    policy_t policy = SANDBOXED(MODE_ASK, "-bash(ls *)", "?bash(git log*)", "-read(sub/kept)",
                                "?read(a)", "?bash(cd sub)");
    EXPECT(policy, DENIED, "pwd; ls", "cat sub/kept", "cat sub/*", "git show HEAD:sub/kept");
    EXPECT(policy, ASKED, "git log", "cat a", "cd sub && pwd");
}

Test(looking, with_no_sandbox_it_is_asked)
{
    EXPECT(POLICY(MODE_ASK, NULL), ASKED, "ls", "cd sub");
    policy_t policy = SANDBOXED(MODE_ASK, NULL);
    policy.can_confine = false;
    EXPECT(policy, ASKED, "ls");
}

Test(looking, a_line_runs_outside_only_if_rules_or_a_person_allow_all_of_it)
{
    policy_t policy = SANDBOXED(MODE_ASK, "+bash(make *)", "+bash(git log *)");
    EXPECT(policy, OUTSIDE, "make", "git log", "cd sub && make", "make || true",
           "make; echo \"exit $?\"");
    EXPECT(policy, LOOKS, "git log | head");
    EXPECT(policy, ASKED, "make | head", "make && ls", "cd .. && make", "make; echo $HOME",
           "make; echo ../*", "make; ./echo");
    policy.mode = MODE_EDIT;
    EXPECT(policy, ASKED, "make; echo a > b");
    policy.mode = MODE_PLAN;
    EXPECT(policy, LOOKS, "make", "make | head");
    EXPECT(policy, DENIED, "ls > a");
    policy.approved = true;
    EXPECT(policy, OUTSIDE, "cat ../home/kept", "touch a");
}

Test(looking, in_auto_all_is_confined_and_only_a_rule_asks_for_a_redirection)
{
    policy_t policy = SANDBOXED(MODE_AUTO, "?bash(git push *)", "-edit(sub/)");
    EXPECT(policy, CONFINED, "ls", "make > ../out", "make > /tmp/log", "make > troupe/a");
    EXPECT(policy, DENIED, "make > sub/a");
    EXPECT(policy, ASKED, "git push");
    policy.approved = true;
    EXPECT(policy, CONFINED, "git push");
    EXPECT(POLICY(MODE_AUTO, NULL), OUTSIDE, "ls");
}

Test(looking, no_way_of_writing_a_path_outside_is_free)
{
    static const char *const programs[] = {"cat",      "head -n 1",  "grep -n a",       "rg -e a",
                                           "sed -n p", "sort -r --", "cd sub/.. && wc", "git diff"};
    static const char *const ups[] = {"..",        "'..'",     "\\.\".\"",
                                      "sub/../..", "{..,sub}", "s*/../.."};
    static const char *const files[] = {"home/kept", "h*/kept", "home/k[e]pt", "home/{kept,a}"};
    policy_t policy = SANDBOXED(MODE_ASK, NULL);
    uint64_t seed = 1;
    for (int round = 0; round < 50; round++) {
        const char *program = programs[test_random(&seed, ARRAY_COUNT(programs))];
        const char *up = ups[test_random(&seed, ARRAY_COUNT(ups))];
        const char *file = files[test_random(&seed, ARRAY_COUNT(files))];
        EXPECT(policy, ASKED, FORMAT("%s %s/%s", program, up, file));
    }
}
