#include "proto/policy/resolve.h"
#include "proto/session/rule.h"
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

Test(paths, a_link_is_followed_whatever_is_missing_around_it)
{
    static const char *const rows[][2] = {
        {"real/a", "real/a"},
        {"missing/./a", "missing/a"},
        {"link", "real"},
        {"link/missing/a", "real/missing/a"},
        {"dangling/a", "nowhere/a"},
        {"missing/../link/a", "real/a"},
        {"real/a/../../link", "real"},
    };
    test_write("real/a", "");
    fixture_link("link", "real");
    fixture_link("dangling", "nowhere");
    for (size_t i = 0; i < ARRAY_COUNT(rows); i++)
        ASSERT_TEXT(resolve_real(test_arena(), test_path(""), rows[i][0], &(err_t){0}),
                    test_path(rows[i][1]));
}

Test(paths, deny_beats_ask_beats_allow_beats_the_mode)
{
    policy_t policy = POLICY(MODE_ASK, "+edit(src/*)", "?edit(src/a*)", "-write(src/ab*)");
    EXPECT(&policy, "write", "top", ASK);
    EXPECT(&policy, "write", "src/x/y", ALLOW);
    EXPECT(&policy, "write", "src/a", ASK);
    EXPECT(&policy, "write", "src/ab", DENY);
    EXPECT(&policy, "edit", "src/ab", ASK);
    ASSERT_HAS(judge(&policy, "write", "src/ab").reason, "write(src/ab*)");
}

Test(paths, in_mode_plan_no_rule_allows_an_edit)
{
    policy_t policy = POLICY(MODE_PLAN, "+edit", "?edit(a)");
    *LIST_PUSH(test_arena(), &policy.granted) = "edit(b)";
    EXPECT(&policy, "write", "a", DENY);
    EXPECT(&policy, "edit", "b", DENY);
    EXPECT(&policy, "write", "troupe/a", DENY);
    ASSERT_HAS(judge(&policy, "write", "c").reason, "mode plan");
}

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
    const char *endless = FORMAT("%05000d", 0);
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
    policy.granted = judge(&policy, "write", "sub/../a*").rules;
    EXPECT(&policy, "write", "a*", ALLOW);
    EXPECT(&policy, "edit", "a*", ALLOW);
    EXPECT(&policy, "edit", "ab", ASK);

    verdict_t verdict = judge(&policy, "edit", "a.lock");
    cr_expect_eq(verdict.rules.count, 0);
    ASSERT_HAS(verdict.summary, "edit(*.lock) asks every time");
}

static bool shows(const policy_t *policy, const char *tool, const char *searched, const char *found)
{
    place_t place = locate(policy, searched);
    return policy_shows(test_arena(), policy_filter(test_arena(), policy, tool, &place),
                        locate(policy, found).real);
}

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

/* A rule, a path that it must match, and one that it must not. */
typedef const char *const case_t[3];

Test(paths, a_restriction_means_what_its_author_meant)
{
    static case_t cases[] = {
        {"Read(./a)", "sub/../a", "sub/a"},
        {"read(**/a)", "a", "ba"},
        {"read(**/a)", "../far/a", "a.c"},
        {"read(sub/)", "sub/x/y", "subway"},
        {"read(sub)", "sub/kept", "x/sub"},
        {"read(sub/**/a)", "sub/a", "suba"},
        {"read(sub//./../a)", "a", "sub/a"},
        {"read(../home/*)", "~/kept", "home/kept"},
        {"read($HOME/kept)", "~/kept", "kept"},
        {"read(//etc/passwd)", "/etc/passwd", "etc/passwd"},
        {"read(/no-such-top/**)", "no-such-top/a", "sub/no-such-top/a"},
        {"read(*.{c,h})", "sub/a.h", "a.o"},
        {"read(a?.[ch])", "ab.c", "ab.o"},
        {"read(app/[id]/*)", "app/[id]/a", "app/x/a"},
        {"read(a\\*)", "a*", "ab"},
        {"read(*work*)", "homework", "a"},
        {"read(**/work/*)", "a", "/etc/hosts"},
        {"READ( a )", "a", "b"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        policy_t policy = POLICY(MODE_AUTO, ARENA_CONCAT(test_arena(), "-", cases[i][0]));
        cr_expect_eq(rule_check(test_arena(), cases[i][0], &(err_t){0}), 0, "%s", cases[i][0]);
        cr_expect_eq(judge(&policy, "read", cases[i][1]).decision, DECISION_DENY, "%s",
                     cases[i][0]);
        cr_expect_eq(judge(&policy, "read", cases[i][2]).decision, DECISION_ALLOW, "%s",
                     cases[i][0]);
    }
}

Test(paths, an_allow_rule_is_no_wider_than_its_author_meant)
{
    static case_t cases[] = {
        {"Edit(./**)", "sub/a", "../a"},
        {"edit(**/*.md)", "a.md", "../home/a.md"},
        {"edit(**)", "a", "/a"},
        {"MultiEdit(sub/)", "sub/a", "subway"},
        {"Write(sub)", "sub", "sub/a"},
        {"edit(src/**/*.{c,h})", "src/a.h", "src/a.o"},
        {"edit(app/[id])", "app/[id]", "app/i"},
        {"edit(~/../work/sub/*)", "sub/a", "a"},
        {"edit(/no-such-top/*)", "/no-such-top/a", "no-such-top/a"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        policy_t policy = POLICY(MODE_ASK, ARENA_CONCAT(test_arena(), "+", cases[i][0]));
        cr_expect_eq(judge(&policy, "write", cases[i][1]).decision, DECISION_ALLOW, "%s",
                     cases[i][0]);
        cr_expect_eq(judge(&policy, "write", cases[i][2]).decision, DECISION_ASK, "%s",
                     cases[i][0]);
    }
}

Test(paths, a_restriction_holds_wherever_the_session_started)
{
    policy_t policy = POLICY(MODE_AUTO, "-read(~/.ssh/*)", "?read(sub/a)", "+read(sub/.env)");
    policy.workspace = test_path("work/sub");
    EXPECT(&policy, "read", "a", ASK);
    EXPECT(&policy, "read", "sub/a", ASK);
    EXPECT(&policy, "read", ".env", ASK);
    policy.workspace = policy.top = policy.root = policy.home;
    EXPECT(&policy, "read", ".ssh/config", DENY);
}

Test(paths, a_restriction_follows_a_repositorys_files_into_a_worktree)
{
    policy_t policy = POLICY(MODE_AUTO, "-read(a)", "-read(~/../work/sub/*)", "-edit(~/../work/*)");
    policy.workspace = policy.top = policy.worktree = test_path("tree");
    EXPECT(&policy, "read", "a", DENY);
    EXPECT(&policy, "read", "../work/a", DENY);
    EXPECT(&policy, "read", "sub/kept", DENY);
    EXPECT(&policy, "write", "../work/b", DENY);
    EXPECT(&policy, "write", "b", ALLOW);
}

Test(paths, the_folders_above_a_worktree_bring_it_under_no_restriction)
{
    policy_t policy = POLICY(MODE_AUTO, "-read(**/state/**)");
    policy.top = policy.worktree = test_path("state/tree");
    policy.workspace = test_path("state/tree/sub");
    EXPECT(&policy, "read", "../a", ALLOW);
    EXPECT(&policy, "read", "../state/a", DENY);
    EXPECT(&policy, "read", "../../a", DENY);
}

Test(paths, a_link_gets_no_path_past_a_restriction)
{
    policy_t policy = POLICY(MODE_AUTO, "-read(door/*)", "-read(*.cfg)", "-read(**/view/*.c)");
    fixture_link("work/door", "../home");
    fixture_link("work/a.cfg", "sub/kept");
    fixture_link("work/b", "a.cfg");
    fixture_link("work/view", "sub");
    EXPECT(&policy, "read", "~/kept", DENY);
    EXPECT(&policy, "read", "a.cfg", DENY);
    EXPECT(&policy, "read", "b", DENY);
    cr_expect_not(shows(&policy, "grep", "view", "view/a.c"));
}

Test(paths, an_allow_rule_follows_a_link_only_outside_the_workspace)
{
    policy_t policy = POLICY(MODE_ASK, "+edit(~/notes/*)", "+edit(~/project/out/*)");
    fixture_link("home/notes", "../elsewhere");
    fixture_link("home/project", "../work");
    fixture_link("work/out", "../home");
    EXPECT(&policy, "write", "../elsewhere/a", ALLOW);
    EXPECT(&policy, "write", "out/kept", ASK);
}

Test(paths, always_names_the_same_file_from_any_folder)
{
    policy_t policy = POLICY(MODE_ASK, NULL);
    policy.workspace = test_path("work/sub");
    policy.granted = judge(&policy, "write", "a").rules;
    EXPECT(&policy, "write", "a", ALLOW);
    policy.workspace = policy.top;
    EXPECT(&policy, "write", "sub/a", ALLOW);
    EXPECT(&policy, "write", "a", ASK);
    policy.granted.items[0] = rule_exact(test_arena(), "edit", test_path("work/a"));
    EXPECT(&policy, "write", "a", ALLOW);
}

Test(paths, a_secret_file_is_asked_for_and_not_searched_in_any_mode)
{
    static const char *const secrets[] = {
        ".env",   "sub/.env.local",   "prod.env",         "id_rsa", "tls.key",
        ".netrc", ".git-credentials", ".aws/credentials", "door",   "/proc/1/environ"};
    static const char *const others[] = {".env.example", ".env.sample", ".env.local.template",
                                         "id_rsa.pub",   "credentials", ".envs/lib/a.py"};
    policy_t policy = POLICY(MODE_PLAN, NULL);
    fixture_link("work/door", ".env");
    for (; policy.mode <= MODE_AUTO; policy.mode++) {
        for (size_t i = 0; i < ARRAY_COUNT(secrets); i++) {
            EXPECT(&policy, "read", secrets[i], ASK);
            EXPECT(&policy, "grep", secrets[i], ASK);
            cr_expect_not(shows(&policy, "grep", "/", secrets[i]), "%s", secrets[i]);
            cr_expect(shows(&policy, "glob", "/", secrets[i]), "%s", secrets[i]);
        }
        for (size_t i = 0; i < ARRAY_COUNT(others); i++) {
            EXPECT(&policy, "read", others[i], ALLOW);
            cr_expect(shows(&policy, "grep", ".", others[i]), "%s", others[i]);
        }
    }
}

Test(paths, an_allow_rule_or_always_frees_a_secret_file)
{
    policy_t policy = POLICY(MODE_ASK, "+read(.env)", "+edit");
    fixture_link("work/.env", "sub/kept");
    fixture_link("work/.env.local", "sub/kept");
    EXPECT(&policy, "read", ".env", ALLOW);
    EXPECT(&policy, "read", ".env.local", ASK);

    policy.granted = judge(&policy, "read", "id_rsa").rules;
    EXPECT(&policy, "read", "id_rsa", ALLOW);
    cr_expect(shows(&policy, "grep", ".", "id_rsa"));
    cr_expect_not(shows(&policy, "grep", ".", "sub/id_rsa"));
}

Test(paths, troupes_own_files_are_asked_for_whatever_allows_them)
{
    policy_t policy = POLICY(MODE_AUTO, "+read", "+edit", "+glob");
    policy.output = test_path("work/troupe/output/mine");
    policy.worktree = test_path("work/troupe/worktrees/mine");
    fixture_link("work/door", "troupe");
    EXPECT(&policy, "read", "door/vault/a", ASK);
    EXPECT(&policy, "write", "troupe/config.json", ASK);
    EXPECT(&policy, "glob", "troupe", ASK);
    EXPECT(&policy, "read", "troupe/output/other/c1", ASK);
    EXPECT(&policy, "read", "troupe/output/mine/c1", ALLOW);
    EXPECT(&policy, "write", "troupe/worktrees/mine/a", ALLOW);
    EXPECT(&policy, "write", "troupe.txt", ALLOW);
    cr_expect_eq(judge(&policy, "read", "troupe/config.json").rules.count, 0);
    cr_expect_not(shows(&policy, "glob", ".", "troupe/config.json"));
    cr_expect_not(shows(&policy, "grep", ".", "troupe/config.json"));
}

Test(paths, any_spelling_of_a_rule_denies_any_spelling_of_its_path)
{
    static const char *const detours[] = {"",         "./",         "sub/../", ".//",
                                          "../work/", "~/../work/", "door/",   "door/sub/../"};
    POLICY(MODE_AUTO, NULL);
    fixture_link("work/door", ".");
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        const char *ways[2];
        for (size_t i = 0; i < ARRAY_COUNT(ways); i++)
            ways[i] = ARENA_CONCAT(test_arena(), detours[test_random(&seed, ARRAY_COUNT(detours))],
                                   detours[test_random(&seed, 4)]);
        policy_t policy = POLICY(MODE_AUTO, FORMAT("-read(%ssub/k*)", ways[0]));
        EXPECT(&policy, "read", ARENA_CONCAT(test_arena(), ways[1], "sub/kept"), DENY);
        EXPECT(&policy, "read", ARENA_CONCAT(test_arena(), ways[1], "kept"), ALLOW);
    }
}

Test(paths, a_key_of_any_name_in_ssh_is_secret_and_so_is_a_backup)
{
    policy_t policy = POLICY(MODE_AUTO, NULL);
    EXPECT(&policy, "read", "~/.ssh/github", ASK);
    EXPECT(&policy, "read", "deploy_ed25519", ASK);
    EXPECT(&policy, "read", "~/.aws/credentials.bak", ASK);
    EXPECT(&policy, "read", "server.key~", ASK);
    EXPECT(&policy, "read", "~/.ssh/github.pub", ALLOW);
    EXPECT(&policy, "read", "~/.ssh/config", ALLOW);
    EXPECT(&policy, "read", "~/.ssh/known_hosts.old", ALLOW);
    EXPECT(&policy, "read", "test_rsa.c.orig", ALLOW);
}

static policy_t sandboxed(policy_t policy)
{
    policy.sandboxed = true;
    policy.tmp = test_path("work/troupe/tmp");
    *LIST_PUSH(test_arena(), &policy.sandbox.write) = test_path("home");
    return policy;
}

Test(paths, in_auto_the_tools_keep_to_the_bounds_of_the_sandbox)
{
    policy_t policy = sandboxed(POLICY(MODE_AUTO, "+edit(/var/open/*)", "-read(/tmp/private/*)"));
    *LIST_PUSH(test_arena(), &policy.env) =
        ARENA_CONCAT(test_arena(), "PATH=", test_path("work/bin"));
    test_write("home/.ssh/config", "");
    test_write("work/troupe/tmp/kept", "");
    fixture_link("work/troupe/tmp/up", "..");
    fixture_link("work/troupe/tmp/ssh", test_path("home/.ssh"));
    fixture_link("work/out", "/tmp/x");

    static const char *const free[] = {"a", "bin/mine", "~/a", "/tmp/a", "out", "/var/open/a"};
    for (size_t i = 0; i < ARRAY_COUNT(free); i++)
        EXPECT(&policy, "write", free[i], ALLOW);
    static const char *const asked[] = {"/var/a",       "/tmp/up/var/a",   ".git/hooks/new",
                                        "sub/.git",     "sub/.git/config", "bin/git",
                                        "~/.gitconfig", "/tmp/ssh/config"};
    for (size_t i = 0; i < ARRAY_COUNT(asked); i++) {
        EXPECT(&policy, "write", asked[i], ASK);
        cr_expect_not_null(judge(&policy, "write", asked[i]).reason, "%s", asked[i]);
    }
    EXPECT(&policy, "read", "/var/a", ALLOW);
    EXPECT(&policy, "read", "/tmp/ssh/config", ASK);
    EXPECT(&policy, "read", "/tmp/private/a", DENY);
    ASSERT_TEXT(locate(&policy, "out").real, test_path("work/troupe/tmp/x"));
    ASSERT_TEXT(locate(&policy, "out").name, "/tmp/x");

    const char *hidden = test_path("home/.ssh/config");
    place_t home = locate(&policy, "~");
    place_t ssh = locate(&policy, "~/.ssh");
    arena_t *arena = test_arena();
    cr_expect_not(policy_shows(arena, policy_filter(arena, &policy, "glob", &home), hidden));
    cr_expect(policy_shows(arena, policy_filter(arena, &policy, "glob", &ssh), hidden));

    policy.sandboxed = false;
    EXPECT(&policy, "write", "/var/a", ALLOW);
    ASSERT_TEXT(locate(&policy, "out").real, "/tmp/x");
}

Test(paths, session_frees_what_mode_edit_does_and_a_granted_rule_may_be_a_pattern)
{
    policy_t policy = POLICY(MODE_ASK, "?edit(careful)");
    cr_expect_eq(judge(&policy, "edit", ".git/config").session_rules.count, 0);
    cr_expect_eq(judge(&policy, "edit", "../far").session_rules.count, 0);
    policy.granted = judge(&policy, "edit", "a").session_rules;
    EXPECT(&policy, "write", "deep/b", ALLOW);
    EXPECT(&policy, "write", "careful", ASK);
    EXPECT(&policy, "write", ".git/config", ASK);
    EXPECT(&policy, "write", "../far", ASK);

    const char *rules[] = {"edit(src/*)", "edit(a\\*)", "edit({b,c})", "edit(~/notes)"};
    policy.granted = (str_list_t){.items = rules, .count = ARRAY_COUNT(rules)};
    static const char *const free[] = {"src/deep/a", "a*", "{b,c}", "~/notes"};
    for (size_t i = 0; i < ARRAY_COUNT(free); i++)
        EXPECT(&policy, "write", free[i], ALLOW);
    EXPECT(&policy, "write", "ab", ASK);
    EXPECT(&policy, "write", "b", ASK);
}
