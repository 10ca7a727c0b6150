/* Finding skills, listing them, and what their folders free. The user's home is `me`. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/project/skills.h"
#include "tests/support/support.h"

#include <sys/stat.h>

TestSuite(skills, .timeout = 60);

static survey_t survey_with(settings_t settings)
{
    arena_t *arena = test_arena();
    home_t *home = arena_alloc(arena, sizeof *home);
    *home = (home_t){.folder = test_path("troupe"), .config = test_path("troupe/config.json")};
    str_list_t env = {0};
    *LIST_PUSH(arena, &env) = ARENA_CONCAT(arena, "HOME=", test_path("me"));
    test_write("repo/sub/file", "");
    return survey_of_folder(arena, home, test_path("repo/sub"), test_path("repo"), &settings, &env);
}

static void add(const char *folder, const char *front)
{
    test_write(ARENA_CONCAT(test_arena(), folder, "/SKILL.md"),
               ARENA_CONCAT(test_arena(), "---\n", front, "\n---\nBody\n"));
}

static void link_to(const char *target, const char *name)
{
    cr_assert_eq(file_make_folder(file_parent(test_arena(), test_path(name)), 0700, &(err_t){0}),
                 0);
    cr_assert_eq(symlink(test_path(target), test_path(name)), 0);
}

/* A line for each finding: its name, and any reason. */
static const char *findings(survey_t survey)
{
    skills_find(&survey);
    buf_t out = {0};
    LIST_EACH (row, &survey.findings)
        buf_printf(&out, "%s: %s\n", row->name, row->reason ? row->reason : "loaded");
    return text_replace(test_arena(), buf_finish(&out, test_arena()), test_path("repo"), "");
}

static const char *overview(settings_t settings)
{
    survey_t survey = survey_with(settings);
    skill_list_t skills = skills_find(&survey);
    return skills_overview(&survey, &skills);
}

Test(skills, the_nearest_of_a_name_wins_and_a_link_to_it_is_no_second)
{
    add("repo/sub/.claude/skills/near", "");
    add("repo/.agents/skills/near", "");
    add("repo/.agents/skills/group/linked", "");
    add("repo/.agents/skills/group/linked/examples/inner", "");
    link_to("repo/.agents/skills/group/linked", "repo/.claude/skills/linked");
    add("me/.claude/skills/mine", "allowed-tools: Bash");

    ASSERT_TEXT(findings(survey_with((settings_t){0})),
                "near: loaded\nlinked: loaded\n"
                "near: /sub/.claude/skills/near/SKILL.md has the same name, and wins\n"
                "mine: loaded\nallowed-tools of mine: a skill grants nothing; add `allow` rules to "
                "the settings\n");
}

Test(skills, a_broken_one_costs_only_itself)
{
    add("repo/.claude/skills/a-twice", "name: a\nname: b");
    add("repo/.claude/skills/denied", "");
    test_write("repo/.claude/skills/fifo/other", "");
    cr_assert_eq(mkfifo(test_path("repo/.claude/skills/fifo/SKILL.md"), 0600), 0);
    add("repo/.claude/skills/huge", "");
    cr_assert_eq(truncate(test_path("repo/.claude/skills/huge/SKILL.md"), 100 * MIB), 0);
    test_write("repo/.env", "KEY=1");
    link_to("repo/.env", "repo/.claude/skills/key/SKILL.md");
    link_to("repo/.claude/skills/loop", "repo/.claude/skills/loop");
    link_to("repo/.claude/skills", "repo/.claude/skills/up");
    test_write("repo/.claude/skills/whole/SKILL.md", "\uFEFF---\r\nname: \xff\r\n---\r\nBody\r\n");
    str_t rule = "read(.claude/skills/denied)";

    const char *rows = findings(survey_with((settings_t){.rules.deny = LIST_ONE(&rule)}));

    static const char *const wanted[] = {"a-twice: its front matter has `name` twice",
                                         "denied: the rule read(",
                                         "fifo: it is not a regular file",
                                         "huge: it is over the limit",
                                         "key: it leads to a file that is likely to hold secrets",
                                         "loop: ",
                                         "whole: loaded"};
    for (size_t i = 0; i < ARRAY_COUNT(wanted); i++)
        ASSERT_HAS(rows, wanted[i]);
    cr_assert_eq(test_count(rows, "\n"), ARRAY_COUNT(wanted));
}

Test(skills, each_link_is_judged_by_the_rules_of_the_moment)
{
    add("repo/kit/asked", "");
    add("repo/kit/free", "");
    add("repo/kit/named", "");
    add("troupe/own", "");
    link_to("repo/kit/asked", "repo/.claude/skills/asked");
    link_to("repo/kit/free", "repo/.claude/skills/free");
    link_to("repo/kit/named", "repo/.claude/skills/named");
    link_to("troupe/own", "repo/.claude/skills/own");
    survey_t survey = survey_with((settings_t){0});
    cr_assert_eq(skills_find(&survey).count, 3);

    *LIST_PUSH(test_arena(), &survey.policy.rules.ask) = "read(kit/asked)";
    *LIST_PUSH(test_arena(), &survey.policy.rules.ask) = "read(.claude/skills/named)";
    skill_list_t skills = skills_find(&survey);
    cr_assert_eq(skills.count, 1);
    ASSERT_TEXT(skills.items->name, "free");

    *LIST_PUSH(test_arena(), &survey.policy.rules.ask) = "read";
    cr_assert_eq(skills_find(&survey).count, 0);
}

Test(skills, the_model_is_not_told_of_those_that_are_for_the_user)
{
    add("repo/.claude/skills/off", "disable-model-invocation: True");
    add("repo/.claude/skills/unclear", "disable-model-invocation: ture");
    add("repo/.claude/skills/codex", "");
    test_write("repo/.claude/skills/codex/agents/openai.yaml",
               "policy:\n  allow_implicit_invocation: false\n");
    cr_assert_null(overview((settings_t){0}));

    add("repo/.claude/skills/on", "description: <troupe>\nwhen_to_use: Now\nuser-invocable: no");
    cr_assert(text_ends(overview((settings_t){0}), ":\n- on: <~troupe> Now\n"));
}

Test(skills, the_list_keeps_to_its_share_of_the_context_and_names_go_last)
{
    for (int i = 0; i < 200; i++)
        add(FORMAT("repo/.claude/skills/s%03d", i), FORMAT("description: %01000d", i));

    const char *large = overview((settings_t){.context = 200000});
    cr_assert_lt(strlen(large), 25200);
    cr_assert_eq(test_count(large, ": 0"), 200);

    const char *medium = overview((settings_t){.context = 32000});
    cr_assert_lt(strlen(medium), 4200);
    ASSERT_HAS(medium, "- s000: 0");
    ASSERT_HAS(medium, "- s199\n");

    const char *small = overview((settings_t){.context = 4000});
    cr_assert_lt(strlen(small), 700);
    ASSERT_HAS(small, "[127 more are left out");
}

static bool is_free(const char *tool, const char *name)
{
    policy_t policy = survey_with((settings_t){0}).policy;
    policy.mode = MODE_EDIT;
    place_t place;
    verdict_t verdict;
    cr_assert_eq(policy_locate(test_arena(), &policy, test_path(name), &place, &(err_t){0}), 0);
    policy_judge_path(test_arena(), &policy, tool, &place, &verdict);
    return verdict.decision == DECISION_ALLOW;
}

Test(skills, a_folder_is_free_to_read_and_a_link_in_it_opens_nothing)
{
    add("repo/.claude/skills/ours", "");
    add("clone/mine", "");
    add("clone/theirs", "");
    link_to("clone/mine", "me/.claude/skills/mine");
    link_to("clone/theirs", "repo/.claude/skills/theirs");
    link_to("me", "repo/.claude/skills/ours/out");

    cr_assert(is_free("read", "repo/.claude/skills/ours/notes.txt"));
    cr_assert(is_free("grep", "me/.claude/skills/mine"));
    cr_assert_not(is_free("write", "me/.claude/skills/mine/notes.txt"));
    cr_assert_not(is_free("read", "me/.claude/skills/mine/.env"));
    cr_assert_not(is_free("read", "me/.claude/skills/mine/../notes.txt"));
    cr_assert_not(is_free("read", "me/.claude/settings.json"));
    cr_assert_not(is_free("read", "repo/.claude/skills/ours/out/notes.txt"));
    cr_assert_not(is_free("read", "repo/.claude/skills/theirs/notes.txt"));
}
