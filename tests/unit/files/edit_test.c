#include "actors/capability/files/edit.h"
#include "proto/base/text.h"
#include "tests/support/support.h"

TestSuite(edit, .timeout = 60);

static bytes_t bytes(const char *text)
{
    return (bytes_t){text, strlen(text)};
}

/* The result, or the error. */
static const char *apply(const char *content, const char *old, const char *new, bool all)
{
    edit_t edit = {bytes(old), bytes(new), all, true, MIB, NULL};
    edited_t result;
    err_t err;
    if (edit_apply(test_arena(), &edit, bytes(content), &result, &err) != 0)
        return arena_strdup(test_arena(), err.text);
    return result.content.data;
}

Test(edit, every_byte_outside_the_match_stays)
{
    static const char *const cases[][4] = {
        {"a\r\nb\r\nc\r\n", "a\nb", "A\nx\nB", "A\r\nx\r\nB\r\nc\r\n"},
        {"a\r\nb\r\n", "a", "a\nx", "a\r\nx\r\nb\r\n"},
        {"a\r\nb", "b", "b\nc", "a\r\nb\r\nc"},
        {"a\r\nb\r\n", "b\n", "b\nc\n", "a\r\nb\r\nc\r\n"},
        {"a\r\nb\r\nc\r\n", "\nb", "", "a\r\nc\r\n"},
        {"a\r\nb\r\n", "a\nb", "A\r\nB", "A\r\nB\r\n"},
        {"a\r\nb\r\n", "a\r\nb", "A\r\nB", "A\r\nB\r\n"},
        {"a\nb\n", "a\r\nb", "A\r\nB", "A\nB\n"},
        {"a\r\nb\nc\r\nd\n", "a\nb\nc\nd", "A\nB\nC\nD", "A\r\nB\nC\r\nD\n"},
        {"a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nx\nc", "a\r\nb\nx\r\nc\r\n"},
        {"a\r\nb\n", "b", "b\nc", "a\r\nb\nc\n"},
        {"a\rb\r\r\n", "b", "c", "a\rc\r\r\n"},
        {"\uFEFFa\nb\n", "a\nb", "c", "\uFEFFc\n"},
        {"# caf\xe9\na\n", "\na", "\n$& \\1", "# caf\xe9\n$& \\1\n"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        cr_expect_str_eq(apply(cases[i][0], cases[i][1], cases[i][2], false), cases[i][3], "%zu",
                         i);
}

Test(edit, several_matches_are_an_error_that_says_where_unless_all_are_wanted)
{
    ASSERT_HAS(apply("x\ny\r\nx\n", "x", "z", false), "2 places, at lines 1, 3");
    ASSERT_HAS(apply("aaa", "aa", "b", false), "2 places, at lines 1, 1");
    ASSERT_HAS(apply("a\nb\na\r\nb", "a\nb", "c", false), "2 places");
    ASSERT_HAS(apply("xxxxxxxxxxxxxxxx", "x", "b", false), "11 or more places");
    ASSERT_TEXT(apply("aaaaa", "aa", "aaa", true), "aaaaaaa");
    ASSERT_TEXT(apply("a\r\nb\r\n", "\r\n", "\n", true), "a\nb\n");
}

Test(edit, no_match_is_an_error_that_shows_what_is_nearest)
{
    const char *file = "// top\nvoid f() {\n\tn = 2;\n\treturn n + 1;\n}\n";
    const char *error = apply(file, "void f() {\n\tn = 9;\n}", "", false);
    ASSERT_HAS(error, "differs at line 3, from line 2 of `old`");
    ASSERT_HAS(error, "\n3\t\tn = 2;\n");
    ASSERT_HAS(apply(file, "m = 2;\n\treturn n + 1;", "", false), "at line 3, from line 1");
    ASSERT_HAS(apply(file, "    n = 2;\n    return", "", false), "only in white space");
    ASSERT_HAS(apply(file, "something else", "", false), "Read the file again");
    ASSERT_HAS(apply(file, "   ", "", false), "Read the file again");
    ASSERT_HAS(apply("caf\xe9", "caf\uFFFD", "", false), "not UTF-8");
}

Test(edit, an_error_shows_each_match_and_names_line_numbers_and_no_false_likeness)
{
    const char *file =
        "def f():\n  go()\n  end\ndef g():\n  go()\nimport collections.abc, data base\n";
    ASSERT_HAS(apply(file, "go()", "", false),
               "\n--\n1\tdef f():\n2\t  go()\n3\t  end\n--\n4\tdef g():\n5\t  go()\n6\timport");
    ASSERT_HAS(apply(file, "2\t  go()\n3\t  end", "", false), "Leave out the line numbers");
    ASSERT_HAS(apply(file, "a\nb", "", false), "Read the file again");

    edit_t secret = {bytes("go()"), bytes(""), .size_max = MIB};
    err_t err;
    cr_assert_eq(edit_apply(test_arena(), &secret, bytes(file), &(edited_t){0}, &err), -1);
    ASSERT_LACKS(err.text, "def");
}

Test(edit, says_at_which_lines_the_new_text_is)
{
    edit_t edit = {bytes("x"), bytes("y\nz"), true, .size_max = MIB};
    edited_t result;
    cr_assert_eq(edit_apply(test_arena(), &edit, bytes("a\r\nx\r\nx"), &result, &(err_t){0}), 0);
    ASSERT_TEXT(result.places, "2 places, at lines 2, 4");
}

Test(edit, a_result_past_the_limit_is_refused)
{
    const char *wide = FORMAT("%0100000d", 0);
    ASSERT_HAS(apply(wide, "0", wide, true), "past the limit");
}

static const char *random_text(uint64_t *seed, size_t size)
{
    char *text = arena_alloc(test_arena(), size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = "ab\n"[test_random(seed, 3)];
    return text;
}

Test(edit, in_a_crlf_file_it_does_what_it_does_in_the_same_file_with_lf)
{
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        const char *old = random_text(&seed, 1 + test_random(&seed, 3));
        const char *new = random_text(&seed, test_random(&seed, 5));
        const char *file = FORMAT("%s\n%s%s", random_text(&seed, 4), old,
                                  random_text(&seed, test_random(&seed, 6)));
        const char *wanted = text_replace(test_arena(), file, old, new);
        ASSERT_TEXT(apply(file, old, new, true), wanted);
        ASSERT_TEXT(apply(text_replace(test_arena(), file, "\n", "\r\n"), old, new, true),
                    text_replace(test_arena(), wanted, "\n", "\r\n"));
    }
}
