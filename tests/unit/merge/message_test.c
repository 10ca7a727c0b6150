/* A model's reply becomes a commit message that a person might have written. */
#include "actors/capability/workspace/merge/message.h"
#include "tests/support/support.h"

TestSuite(message, .timeout = 60);

static const char *message_of(const char *account)
{
    return message_from_account(test_arena(), account, "the title");
}

Test(message, a_markdown_summary_loses_its_markup_and_its_talk)
{
    ASSERT_TEXT(
        message_of("Perfect! All 42 tests pass. Here's a summary of what I did:\n\n"
                   "## Summary\n\n"
                   "I’ve added `slugify()` and updated its callers.\n\n"
                   "### Changes\n\n"
                   "* ✅ **slug.py**: lowers capitals, e.g. `A**B`, and joins the words of a title "
                   "with dashes as [the guide](https://example.invalid/a) asks\n"
                   "  - keeps __init__.py as it was\n\n"
                   "```python\n# not a heading\nslugify('A')\n```\n\n"
                   "| File | Lines |\n|---|---|\n| a | 1 |\n\n---\n\n"
                   "Let me know if you need more! Shall I commit it?"),
        "Add slugify() and update its callers\n\n"
        "All 42 tests pass.\n\n"
        "- slug.py: lowers capitals, e.g. `A**B`, and joins the words of a title\n"
        "  with dashes as the guide asks\n"
        "  - keeps __init__.py as it was\n");
}

Test(message, the_subject_is_the_first_sentence_that_tells_of_a_change)
{
    static const char *const cases[][2] = {
        {"Add a slugger.\n\nThe tests pass.", "Add a slugger\n\nThe tests pass.\n"},
        {"Done — fixed the leak in v1.2.", "Fix the leak in v1.2\n"},
        {"The lock was taken twice. I have now removed one.",
         "Remove one\n\nThe lock was taken twice.\n"},
        {"All tests pass.\n\n`parse` now accepts tabs.",
         "parse now accepts tabs\n\nAll tests pass.\n"},
        {"I made the following changes:\n1. Renamed a to b\n2. Dropped c",
         "Rename a to b\n\n1. Renamed a to b\n2. Dropped c\n"},
        {"修复了解析器。测试通过。", "修复了解析器。\n\n测试通过。\n"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_TEXT(message_of(cases[i][0]), cases[i][1]);
}

Test(message, a_long_sentence_is_cut_at_a_clause_and_kept_whole_in_the_body)
{
    ASSERT_TEXT(message_of("I implemented retries for the upload client, so that a dropped "
                           "connection no longer loses a file."),
                "Implement retries for the upload client\n\n"
                "I implemented retries for the upload client, so that a dropped\n"
                "connection no longer loses a file.\n");
}

Test(message, an_account_that_says_nothing_gives_way_to_the_title)
{
    static const char *const accounts[] = {NULL, "", "done", "Done! Anything else?", "```\nx\n```"};
    for (size_t i = 0; i < ARRAY_COUNT(accounts); i++)
        ASSERT_TEXT(message_of(accounts[i]), "the title\n");
}
