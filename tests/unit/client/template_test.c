/* How a slash command takes its arguments. */
#include "store/project/template.h"
#include "tests/support/support.h"

TestSuite(template, .timeout = 60);

/* A command is shown as <its line>. */
static const char *filled(template_t template, const char *arguments)
{
    buf_t text = {0};
    template_part_list_t parts = template_fill(test_arena(), &template, arguments);
    LIST_EACH (part, &parts)
        buf_printf(&text, part->line ? "<%s>" : "%s", part->line ? part->line : part->text);
    return buf_finish(&text, test_arena());
}

#define FILLED(text, arguments) filled((template_t){.body = (text)}, arguments)

Test(template, counts_from_one_unless_the_file_shows_that_it_counts_from_zero)
{
    ASSERT_TEXT(FILLED("$1 to $2.", "it's \"b c\""), "it's to b c.");
    ASSERT_TEXT(FILLED("$0 to $1", "a b"), "a to b");
    ASSERT_TEXT(FILLED("$ARGUMENTS[0] to $1", "a b"), "a to b");
    template_t named = {"$file:$1 $files", .names = LIST_ONE(&(str_t){"file"})};
    ASSERT_TEXT(filled(named, "a b"), "a:b $files");
}

Test(template, loses_no_argument)
{
    ASSERT_TEXT(FILLED("Go", ""), "Go");
    ASSERT_TEXT(FILLED("Go", "a  b"), "Go\n\nARGUMENTS: a  b");
    ASSERT_TEXT(FILLED("Go $1", "a b"), "Go a\n\nARGUMENTS: a b");
    ASSERT_TEXT(filled((template_t){"$2, $1", .last_takes_rest = true}, "a b c"), "b c, a");
}

Test(template, leaves_money_escapes_and_the_variables_of_code_alone)
{
    ASSERT_TEXT(FILLED("$1 costs $100, $1,000 or $0.25, \\$1, $2", "a"),
                "a costs $100, $1,000 or $0.25, $1, $2");
    ASSERT_TEXT(FILLED("$ARGUMENTS\n```sql\nLIMIT $1 $ARGUMENTS\n```\n$1", "a"),
                "a\n```sql\nLIMIT $1 a\n```\na");
    ASSERT_HAS(FILLED("```\nawk '{print $1}'\n```", "7"), "{print $1}");
    ASSERT_TEXT(FILLED("```\ngh pr view $1\n```", "7"), "```\ngh pr view 7\n```");
}

Test(template, finds_commands_only_in_its_own_prose)
{
    ASSERT_TEXT(FILLED("!`a` wow!`b` !`c\n```\n!`d`\n```\n```!\ne\nf\n```\n$ARGUMENTS", "!`g` $1"),
                "<a> wow!`b` !`c\n```\n!`d`\n```\n<e\nf>\n!`g` $1");
}
