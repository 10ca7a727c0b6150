/* Skills, through the whole host. */
#include "tests/support/host.h"
#include "tests/support/sandbox.h"

#define SKILL(name) "{'name':'skill','input':{'name':'" name "'}}"

HOST_TEST(skills, the_model_loads_one_by_any_of_its_names_unless_it_is_kept_from_it)
{
    test_write(".claude/skills/pdf/SKILL.md",
               "---\nname: Papers\ndescription: For PDFs\n---\nSee ${CLAUDE_SKILL_DIR}/a.md\n");
    test_write(".claude/skills/ship/SKILL.md", "---\ndisable-model-invocation: true\n---\nShip");
    test_write(".claude/skills/wipe/SKILL.md", "Wipe");
    MODEL_SCRIPT("[{'calls':[" SKILL("papers") "," SKILL("ship") "," SKILL("kit:wipe") "," SKILL(
        "other") "]}]");

    json_object *events = TROUPE_LINES("run", "--json", "--deny", "skill(wipe)", "go");

    cr_assert_eq(test_count(pluck(events, "tool.finished", "status"), "ok"), 1);
    ASSERT_HAS(model_heard(0, "system"), "- pdf: For PDFs\n");
    const char *heard = model_heard(1, "tool");
    ASSERT_HAS(heard, ARENA_CONCAT(test_arena(), "See ", test_path(".claude/skills/pdf/a.md")));
    ASSERT_HAS(heard, "|Only the user may start the skill ship.|");
    ASSERT_HAS(heard, "skill(wipe)");
    ASSERT_HAS(heard, "|There is no skill other. These are the skills:\n- pdf: For PDFs\n");
}

HOST_TEST(skills, a_users_skill_is_read_by_a_command_unasked_and_its_script_runs_in_the_sandbox)
{
    sandbox_turn_on();
    test_write(test_outside(".claude/skills/sum/SKILL.md"), "Adds");
    test_write(test_outside(".claude/skills/sum/add.sh"), "echo $((40 + 2))");
    MODEL_SCRIPT("[{'bash':'cat ~/.claude/skills/sum/add.sh'}, 'Read',"
                 " {'bash':'sh ~/.claude/skills/sum/add.sh'}]");

    TROUPE_OK("run", "--name", "s", "--mode", "ask", "look");
    TROUPE_OK("run", "-s", "s", "--mode", "auto", "run it");

    ASSERT_TEXT(model_heard(-1, "tool"), "echo $((40 + 2))|42\n");
}

HOST_TEST(skills, one_in_use_outlasts_summaries_and_a_crash)
{
    test_write(".agents/skills/tidy/SKILL.md", "---\ndescription: Tidies\n---\nSort the lines.\n");
    MODEL_SCRIPT("{'<summary>':['Fine','GIST'],'':[{'calls':[" SKILL("tidy") "]},'Done','GIST']}");
    TROUPE_OK("run", "--name", "s", "go");
    TROUPE_OK("compact", "s");
    TROUPE_OK("run", "-s", "s", "on");
    TROUPE_OK("compact", "s");
    host_crash_all();

    TROUPE_OK("run", "-s", "s", "on");

    ASSERT_TEXT(model_heard(-1, "tool"), "");
    cr_assert_eq(test_count(model_heard(-1, "user"), "Sort the lines."), 1);
}
