#include "store/project/kinds.h"

#include "proto/base/text.h"
#include "proto/session/kinds/agent_kind.h"
#include "proto/session/tools.h"
#include "store/config/models.h"
#include "tests/support/support.h"

#include <stdlib.h>

TestSuite(kinds, .timeout = 60);

static survey_t survey;

static described_kind_list_t find(void)
{
    static home_t home;
    static str_list_t env;
    static settings_t settings;
    home = (home_t){test_outside("home"), .config = test_outside("home/config.json")};
    *LIST_PUSH(test_arena(), &env) = ARENA_CONCAT(test_arena(), "HOME=", test_outside("user"));
    survey = survey_of_folder(test_arena(), &home, test_path(""), NULL, &settings, &env);
    return kinds_find(&survey);
}

/* "TOOLS|ASK|DENY" of a kind with this front matter, for a few tools; or why it is left out. */
static const char *rights(const char *fields)
{
    static const char *const some[] = {"bash", "read", "write", "edit", "mcp__git__log"};
    arena_t *arena = test_arena();
    test_write(".claude/agents/a.md", ARENA_CONCAT(arena, "---\n", fields, "\n---\n"));
    described_kind_list_t kinds = find();
    if (!kinds.count)
        return survey.findings.items->reason;
    const agent_kind_t *kind = &kinds.items->kind;
    str_list_t tools = {0};
    for (size_t i = 0; i < ARRAY_COUNT(some); i++)
        if (agent_kind_has_tool(kind, some[i]))
            *LIST_PUSH(arena, &tools) = some[i];
    cr_assert_eq(kind->rules.allow.count, 0);
    return ARENA_CONCAT(arena, str_list_join(&tools, " ", arena), "|",
                        str_list_join(&kind->rules.ask, " ", arena), "|",
                        str_list_join(&kind->rules.deny, " ", arena));
}

Test(kinds, have_the_tools_of_claude_codes_lists)
{
    ASSERT_TEXT(rights("name: a"), "bash read write edit mcp__git__log||");
    ASSERT_TEXT(rights("tools: Read, MultiEdit, WebSearch, mcp__git"), "read edit mcp__git__log||");
    ASSERT_TEXT(rights("tools: WebSearch"), "||");
    ASSERT_TEXT(rights("tools: []"), "||");
    ASSERT_TEXT(rights("tools: '*'\ndisallowedTools: [Write, 'mcp__*']"), "bash read edit||");
    ASSERT_TEXT(rights("tools: Read, Bash(git diff:*)"), "bash read|bash|");
    ASSERT_TEXT(rights("tools: Bash(ls)\ndisallowedTools: Bash"), "|bash|");
    ASSERT_TEXT(rights("tools: Bash\ndisallowedTools: Bash(rm *)"), "bash||bash(rm *)");
}

Test(kinds, lack_a_tool_that_is_denied_by_any_of_its_names)
{
    static const char *const names[][2] = {
        {"KillBash", "task_kill"},     {"KillShell", "task_kill"},    {"TaskStop", "task_kill"},
        {"BashOutput", "task_output"}, {"TaskOutput", "task_output"}, {"webfetch", "fetch"},
        {"TodoWrite", "plan"},         {"AskUserQuestion", "ask"},    {"Task", "agent"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        test_write(".claude/agents/a.md",
                   ARENA_CONCAT(test_arena(), "---\ndisallowedTools: ", names[i][0], "\n---\n"));
        ASSERT_TEXT(str_list_join(&find().items->kind.without, " ", test_arena()), names[i][1]);
    }
}

Test(kinds, have_the_tools_of_opencodes_maps)
{
    ASSERT_TEXT(rights("tools:\n  edit: false\n  git_*: false"), "bash read||");
    ASSERT_TEXT(rights("tools:\n  '*': false\n  read: true"), "read||");
    ASSERT_TEXT(rights("permission: deny"), "||");
    ASSERT_TEXT(rights("permission:\n  '*': deny\n  bash:\n    '*': ask\n    'rm *': deny"),
                "bash|bash|bash(rm *)");
    ASSERT_TEXT(rights("permission:\n  edit: deny\n  bash:\n    '*': deny\n    ls: allow"),
                "bash read mcp__git__log|bash|");
    ASSERT_TEXT(rights("permissions:\n- {action: edit, resource: '*', effect: deny}"),
                "bash read mcp__git__log||");
    ASSERT_HAS(rights("permission:\n  bash: never"), "use allow, ask or deny");
    ASSERT_HAS(rights("mode: primary"), "no subagent");
}

Test(kinds, the_project_wins_a_name_and_a_broken_file_costs_only_itself)
{
    test_write(".claude/agents/README.md", "About these files.\n");
    test_write(".claude/agents/team/one.md", "---\ndescription: near\n---\n");
    test_write(test_outside("user/.claude/agents/x.md"), "---\nname: One\n---\n");
    test_write(test_outside("user/.config/opencode/agents/two.md"), "---\nmode: all\n---\n");
    described_kind_list_t kinds = find();
    cr_assert_eq(kinds.count, 2);
    ASSERT_TEXT(kinds.items[0].description, "near");
    ASSERT_TEXT(kinds.items[1].kind.name, "two");
    ASSERT_HAS(survey.findings.items[0].reason, "no front matter");
    ASSERT_HAS(survey.findings.items[2].reason, "one.md has the same name");
    ASSERT_TEXT(survey.findings.items[4].name, "explore");
}

Test(kinds, the_model_hears_every_name_within_a_bound)
{
    for (int i = 0; i < 200; i++)
        test_write(FORMAT(".claude/agents/k%d.md", i),
                   FORMAT("---\ndescription: a%0900d\n---\n", i));
    find();
    const char *told = kinds_instructions(&survey, &(session_t){0});
    cr_assert_eq(test_count(told, "\n- k"), 200);
    cr_assert_lt(strlen(told), 17 * KIB);
}

Test(kinds, a_model_is_at_hand_only_with_a_key_or_from_the_provider_in_use)
{
    arena_t *arena = test_arena();
    const config_t config = {0};
    clearenv();
    cr_assert_null(models_at_hand(arena, &config, "openai/a", "haiku"));
    cr_assert_null(models_at_hand(arena, &config, "openai/a", "ollama/b"));
    ASSERT_TEXT(models_at_hand(arena, &config, "ollama/a", "ollama/b"), "ollama/b");
    setenv("ANTHROPIC_API_KEY", "key", 1);
    ASSERT_HAS(models_at_hand(arena, &config, "openai/a", "haiku"), "anthropic/claude-haiku-");
    ASSERT_TEXT(models_at_hand(arena, &config, "anthropic/claude-opus-4-6", "opus"),
                "anthropic/claude-opus-4-6");
}
