/* Slash commands in editors. */
#include "tests/support/acp.h"
#include "tests/support/mcp.h"

#define WRITES "{'calls':[{'name':'write','input':{'path':'made','content':'x'}}]}"

static const char *offered(acp_t *acp)
{
    return pluck(dig(acp_updates(acp, "available_commands_update"), "-1.availableCommands"), NULL,
                 "name");
}

static const char *outcome_of(acp_t *acp, const char *id, const char *text)
{
    return acp_outcome(acp, acp_prompt(acp, id, text));
}

HOST_TEST(acp_commands, the_list_is_sent_again_at_the_first_prompt_and_when_it_changes)
{
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    EVENTUALLY(json_count(acp_updates(acp, "available_commands_update")));
    ASSERT_TEXT(offered(acp), "compact undo");
    ASSERT_TEXT(outcome_of(acp, id, "one"), "end_turn");
    ASSERT_TEXT(outcome_of(acp, id, "two"), "end_turn");
    cr_assert_eq(json_count(acp_updates(acp, "available_commands_update")), 2);

    SH("mkdir -p .claude/commands; echo Mend it. >.claude/commands/fix.md");
    ASSERT_TEXT(outcome_of(acp, id, "three"), "end_turn");
    ASSERT_TEXT(offered(acp), "compact undo fix");
}

HOST_TEST(acp_commands, undo_takes_back_the_last_turn_says_so_once_and_can_be_undone)
{
    SH("git init -q");
    HOST_CONFIG("{'mode':'edit'}");
    MODEL_SCRIPT("[" WRITES ", 'Made']");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    ASSERT_TEXT(outcome_of(acp, id, "make it"), "end_turn");

    ASSERT_HAS(outcome_of(acp, id, "/undo the last two"), "-32602 /undo takes only");
    cr_assert(test_exists("made"));
    ASSERT_TEXT(outcome_of(acp, id, "\n\n/undo "), "end_turn");
    cr_assert_not(test_exists("made"));
    ASSERT_HAS(acp_said(acp, "agent_message_chunk"), "to before turn 1\n  made");
    ASSERT_TEXT(outcome_of(acp, id, "/undo --undo"), "end_turn");
    cr_assert(test_exists("made"));

    ASSERT_TEXT(outcome_of(acp, id, "/undone"), "end_turn");
    ASSERT_TEXT(pluck(host_events(id), "prompt", "text"), "make it /undone");
    cr_assert_eq(test_count(acp_said(acp, "agent_message_chunk"), "Rewound"), 2);
}

HOST_TEST(acp_commands, compact_replaces_the_conversation_with_a_summary)
{
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    ASSERT_TEXT(outcome_of(acp, id, "one"), "end_turn");
    ASSERT_TEXT(outcome_of(acp, id, "two"), "end_turn");
    ASSERT_TEXT(outcome_of(acp, id, "/compact the numbers"), "end_turn");
    cr_assert_eq(count_of(host_events(id), "context.compacted"), 1);
    ASSERT_HAS(json_text(test_arena(), model_requests()), "the numbers");
}

HOST_TEST(acp_commands, the_rules_that_codecompanion_puts_first_hide_no_command)
{
    SH("mkdir -p .claude/commands; echo 'Mend $ARGUMENTS.' >.claude/commands/fix.md");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    ACP_CALL(
        acp, "session/prompt",
        "{'sessionId':%s,'prompt':[{'type':'text','text':%s},{'type':'text','text':'/fix 6'}]}", id,
        "Sharing `RULES.md`:\n\n---\nBe brief.\n---");
    ASSERT_HAS(model_heard(0, "user"), "Mend 6.");
    ASSERT_HAS(json_text(test_arena(), model_requests()), "Be brief.");
    ASSERT_TEXT(dig_text(host_show(id), "title"), "/fix 6");
}

HOST_TEST(acp_commands, a_servers_prompts_are_offered_after_a_turn_a_load_and_a_resume)
{
    static const char all[] = "compact undo mcp__docs__triage";
    test_write(
        "docs.prompts",
        test_json("{'first':{'prompts':[{'name':'triage','arguments':[{'name':'issue'}]}]}}"));
    mcp_config(mcp_stdio("docs", ""));
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    ASSERT_TEXT(outcome_of(acp, id, "one"), "end_turn");
    ASSERT_TEXT(offered(acp), all);
    ASSERT_TEXT(outcome_of(acp, id, "/mcp__docs__triage 42"), "end_turn");
    ASSERT_HAS(model_heard(-1, "user"), "triage with {\"issue\":\"42\"}");

    static const char *const ways[] = {"session/load", "session/resume"};
    for (size_t i = 0; i < ARRAY_COUNT(ways); i++) {
        acp_t *later = acp_open("{}");
        ACP_CALL(later, ways[i], "{'sessionId':%s,'cwd':%s}", id, test_path(""));
        EVENTUALLY(strcmp(offered(later), all) == 0);
    }
}
