#include "tests/support/support.h"
#include "tools/client/draft.h"

TestSuite(mention, .timeout = 60);

/* "NAME=TEXT|" for each attachment, and then the notes. */
static const char *attached_by(const char *text)
{
    arena_t *arena = test_arena();
    draft_t draft = {.prompt.text = text};
    str_list_t parts = {0};
    str_list_t notes = {0};
    cr_assert_eq(draft_attach_mentions(&draft, arena, test_path("."), &notes, &(err_t){0}), 0);
    LIST_EACH (attachment, &draft.prompt.attachments)
        *LIST_PUSH(arena, &parts) =
            ARENA_CONCAT(arena, attachment->name, "=", attachment->text, "|");
    return ARENA_CONCAT(arena, str_list_join(&parts, "", arena), str_list_join(&notes, "|", arena));
}

Test(mention, attaches_the_lines_that_it_names)
{
    test_write("a", "1\n2\n3\n4");
    test_write("b:1", "its own\n");
    ASSERT_TEXT(attached_by("(@a:2-3), @a:4-99 @a:1. @a:1 @b:1"),
                "a:2-3=2\n3\n|a:4-99=4|a:1=1\n|b:1=its own\n|");
    ASSERT_TEXT(attached_by("@a:0 @a:x @a:1- @a:5 @a:3-2"),
                "a:5 goes by its name alone: the file has fewer lines|"
                "a:3-2 goes by its name alone: its last line comes before its first");
}

Test(mention, attaches_the_names_in_a_folder_that_has_its_slash)
{
    test_write("src/b.c", "unseen");
    test_write("src/a/deep.c", "");
    test_write("src/.hidden", "");
    ASSERT_TEXT(attached_by("@src, @src/:1 and @src/."), "src/=.hidden\na/\nb.c\n|");
}
