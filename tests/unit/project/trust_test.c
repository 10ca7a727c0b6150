#include "store/project/trust.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/project/trust/record.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <sys/stat.h>

TestSuite(trust, .timeout = 60);

/* A fresh look from `folder` in the checkout `top`. */
static survey_t *look(const char *top, const char *folder)
{
    arena_t *arena = test_arena();
    home_t *home = arena_alloc(arena, sizeof *home);
    *home = (home_t){test_outside("home"), .config = test_outside("home/config.json")};
    survey_t *survey = arena_alloc(arena, sizeof *survey);
    *survey = survey_of_folder(arena, home, test_path(folder), test_path(top), &(settings_t){0},
                               &(str_list_t){0});
    return survey;
}

/* Whether the checkout's settings are admitted if this command is their one guard. */
static bool admits(survey_t *survey, const char *command)
{
    arena_t *arena = test_arena();
    grant_t grant = {.source.path = ARENA_CONCAT(arena, survey->policy.top, "/troupe.json")};
    *LIST_PUSH(arena, &grant.lines) = command;
    *LIST_PUSH(arena, &grant.guards) = (hook_t){HOOK_BEFORE_CALL, .matcher = "Bash"};
    grant.commands = grant.lines;
    return trust_admits(survey, &grant);
}

static void give(survey_t *survey, const char *command)
{
    err_t err;
    admits(survey, command);
    cr_assert_eq(trust_give(survey, SCOPE_PROJECT, &err), 0, "%s", err.text);
}

static const char *scripts_of(const char *command)
{
    trusted_script_list_t scripts = trust_scripts(look("", ""), command);
    str_list_t paths = {0};
    LIST_EACH (script, &scripts)
        *LIST_PUSH(test_arena(), &paths) = script->path;
    return str_list_join(&paths, " ", test_arena());
}

Test(trust, covers_what_a_command_runs_and_not_what_it_reads_or_writes)
{
    static const char *const cases[][2] = {
        {"\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/x.sh", ".claude/hooks/x.sh"},
        {"bash \"${CLAUDE_PROJECT_DIR:-.}/my hook\" src/a.py", "my hook"},
        {"$(git rev-parse --show-toplevel)/x", "x"},
        {"/usr/bin/env python3.11 -u \"`git rev-parse --show-toplevel`/s/x.py\"", "s/x.py"},
        {"python3 s/x.py src/a.py >> hooks.log 2>&1", "s/x.py"},
        {"uv run --with rich x.py --chat", "x.py"},
        {"A=1 timeout 5 npx -y tsx x.ts", "x.ts"},
        {"cd s && node -r ../src/a.py x.js; ./y", "src/a.py s/x.js s/y"},
        {"D=$CLAUDE_PROJECT_DIR/s; [ -f $D/x ] && . $D/x", "s/x"},
        {"sh -c 'echo \"$(./x)\" | bash < y'", "x y"},
        {"python -m src.a", "src/a.py"},
        {".venv/bin/python x.py", ".venv/bin/python x.py"},
        {"jq -f x.jq | tee -a s/hooks.log", "x.jq"},
        {"cat .claude/hooks/x.sh | sh", ".claude/hooks/x.sh"},
        {"uv run ruff check src/a.py; node --check src/a.py; rm -f src/a.py", ""},
        {"npm run lint; /usr/bin/true; ../outside.sh; node -e 'f(\"a/b\")'", ""},
    };
    test_write("src/a.py", "");
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_TEXT(scripts_of(cases[i][0]), cases[i][1]);
}

Test(trust, a_script_is_found_after_any_whole_command)
{
    static const char *const pieces[] = {"a",   " ", "';|'", "\"$X\"", "$(b)", "`c`", "${Y:-z}",
                                         "\\;", ";", "&&",   "(d)",    ">o ",  "-c ", "sh ",
                                         "\n",  "é", "V=1 ", "../",    "2>&1 "};
    for (unsigned seed = 0; seed < 500; seed++) {
        unsigned state = seed;
        const char *line = "";
        for (int count = rand_r(&state) % 12; count > 0; count--)
            line = ARENA_CONCAT(test_arena(), line,
                                pieces[(size_t)rand_r(&state) % ARRAY_COUNT(pieces)]);
        line = ARENA_CONCAT(test_arena(), line, " ; ./guard.sh");
        cr_assert(strstr(scripts_of(line), "guard.sh"), "seed %u: %s", seed, line);
    }
}

Test(trust, lapses_when_a_script_appears_changes_or_goes)
{
    const char *command = "./guard >> log";
    give(look("", ""), command);
    test_write("log", "a line\n");
    cr_assert(admits(look("", ""), command));

    test_write("target", "one");
    cr_assert_eq(symlink("target", test_path("guard")), 0);
    cr_assert_not(admits(look("", ""), command));
    give(look("", ""), command);
    trusted_script_list_t scripts = trust_scripts(look("", ""), command);
    cr_assert_null(trust_changed_script(test_arena(), test_path(""), &scripts));

    test_write("target", "two");
    cr_assert_not(admits(look("", ""), command));
    ASSERT_TEXT(trust_changed_script(test_arena(), test_path(""), &scripts), "guard");
    unlink(test_path("target"));
    cr_assert_not(admits(look("", ""), command));
    cr_assert_eq(mkfifo(test_path("target"), 0600), 0);
    cr_assert_not(admits(look("", ""), command));
}

Test(trust, holds_in_a_subfolder_unless_that_has_a_script_of_the_same_name)
{
    test_write("x.py", "one");
    test_write("sub/other", "");
    give(look("", ""), "python3 x.py");
    cr_assert(admits(look("", "sub"), "python3 x.py"));
    test_write("sub/x.py", "two");
    cr_assert_not(admits(look("", "sub"), "python3 x.py"));
}

Test(trust, a_guard_that_changes_or_goes_has_lapsed_until_the_user_agrees)
{
    give(look("", ""), "one");
    survey_t *same = look("", ""), *changed = look("", ""), *gone = look("", "");
    admits(same, "one");
    admits(changed, "two");
    cr_assert_eq(trust_lapsed_guards(same).count, 0);
    cr_assert_null(trust_notice(same));
    cr_assert_eq(trust_lapsed_guards(changed).count, 1);
    ASSERT_TEXT(trust_lapsed_guards(gone).items[0].matcher, "Bash");
    ASSERT_HAS(trust_notice(gone), "are asked");

    cr_assert_eq(trust_give(gone, SCOPE_PROJECT, &(err_t){0}), 0);
    cr_assert_eq(trust_lapsed_guards(look("", "")).count, 0);
    cr_assert_not(admits(look("", ""), "one"));
}

Test(trust, is_shared_with_a_worktree_and_not_with_a_folder_that_claims_to_be_one)
{
    const char *pointer =
        ARENA_CONCAT(test_arena(), "gitdir: ", test_path("main/.git/worktrees/w"));
    test_write("main/.git/objects/none", "");
    test_write("main/.git/worktrees/w/gitdir", test_path("linked/.git"));
    test_write("linked/.git", pointer);
    test_write("stranger/.git", pointer);

    /* Each has read the record before the other writes it. */
    survey_t *first = look("main", "main"), *second = look("linked", "linked");
    admits(second, "two");
    give(first, "one");
    give(second, "two");
    cr_assert(admits(look("linked", "linked"), "one"));
    cr_assert(admits(look("main", "main"), "two"));
    cr_assert_not(admits(look("stranger", "stranger"), "one"));

    cr_assert_eq(trust_revoke(second, SCOPE_PROJECT, &(err_t){0}), 0);
    cr_assert_not(admits(look("main", "main"), "one"));
}

Test(trust, saves_what_was_shown_and_none_of_its_text)
{
    test_write("x.sh", "shown");
    survey_t *survey = look("", "");
    admits(survey, "./x.sh TOKEN");
    test_write("x.sh", "slipped in");
    cr_assert_eq(trust_give(survey, SCOPE_PROJECT, &(err_t){0}), 0);
    cr_assert_not(admits(look("", ""), "./x.sh TOKEN"));
    ASSERT_LACKS(test_read(trust_record_path(survey, SCOPE_PROJECT)), "TOKEN");
}

Test(trust, a_damaged_record_trusts_nothing_and_a_newer_one_is_left_alone)
{
    survey_t *survey = look("", "");
    const char *path = trust_record_path(survey, SCOPE_PROJECT);
    give(survey, "one");
    const char *whole = test_read(path);
    for (size_t size = 0; size < strlen(whole) - 1; size += 7) {
        test_write_bytes(path, whole, size);
        cr_assert_not(admits(survey = look("", ""), "one"));
        ASSERT_HAS(trust_notice(survey), "is damaged");
    }
    give(survey, "one");
    cr_assert(admits(look("", ""), "one"));

    err_t err;
    test_write(path, "{\"format\":2}");
    cr_assert_eq(trust_give(look("", ""), SCOPE_PROJECT, &err), -1);
    ASSERT_HAS(err.text, "upgrade troupe");
    ASSERT_TEXT(test_read(path), "{\"format\":2}");
}
