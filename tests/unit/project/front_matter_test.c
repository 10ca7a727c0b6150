/* Front matter as people write it. */
#include "proto/base/text.h"
#include "store/project/front_matter.h"
#include "tests/support/support.h"

TestSuite(front_matter, .timeout = 60);

static page_t parsed(const char *front)
{
    page_t page;
    err_t err;
    const char *text = ARENA_CONCAT(test_arena(), "---\n", front, "\n---\nBody\n");
    cr_assert_eq(front_matter_parse(test_arena(), text, &page, &err), 0, "%s: %s", front, err.text);
    ASSERT_TEXT(page.body, "Body\n");
    return page;
}

static const char *line(const char *front)
{
    page_t page = parsed(front);
    const char *text = front_matter_line(test_arena(), &page, "a");
    return text ? text : "(none)";
}

static const char *list(const char *front)
{
    page_t page = parsed(front);
    str_list_t items = front_matter_list(test_arena(), &page, "a");
    return str_list_join(&items, "|", test_arena());
}

static const char *failure(const char *text)
{
    err_t err;
    cr_assert_eq(front_matter_parse(test_arena(), text, &(page_t){0}, &err), -1, "%s", text);
    return arena_strdup(test_arena(), err.text);
}

Test(front_matter, what_is_not_quite_yaml_reads_as_it_was_meant)
{
    ASSERT_TEXT(line("a: Use when: it fails\nb: c"), "Use when: it fails");
    ASSERT_TEXT(line("a:\n  Use when: it fails"), "Use when: it fails");
    ASSERT_TEXT(line("a: [file] [line]"), "[file] [line]");
    ASSERT_TEXT(line("a: [file]"), "[file]");
    ASSERT_TEXT(line("a: \"Say \"hi\" first\""), "Say \"hi\" first");
    ASSERT_TEXT(line("a: >-\n\tone\n\ttwo"), "one two");
    ASSERT_TEXT(line("a: |\none\ntwo"), "one two");
    ASSERT_TEXT(line("a:b"), "b");
    ASSERT_TEXT(line("a:\u00A0b"), "b");
    ASSERT_TEXT(line("a: See\n<example>\nuser: x\nuser: y\n</example>\nb: c"),
                "See <example> user: x user: y </example>");
    ASSERT_TEXT(line("a: ~"), "(none)");
    ASSERT_TEXT(line("# only a comment"), "(none)");
}

Test(front_matter, a_list_may_be_written_in_any_way)
{
    ASSERT_TEXT(list("a: Read, Bash(git add:*, x) Grep"), "Read|Bash(git add:*, x)|Grep");
    ASSERT_TEXT(list("a: [Read, 'Bash(a b)']"), "Read|Bash(a b)");
    ASSERT_TEXT(list("a:\n\t- Read\n\t- Grep"), "Read|Grep");
    ASSERT_TEXT(list("a:\n  - **/*.{c,h}\n  - \"doc/*\""), "**/*.{c,h}|doc/*");
    ASSERT_TEXT(list("a: [Read, Grep"), "Read|Grep");
    ASSERT_TEXT(list("b: &x [Read]\na: *x"), "Read");
}

Test(front_matter, a_rule_across_the_page_is_no_front_matter)
{
    static const char *const texts[] = {"Plain\n---\na: b\n---\n", "---\n# Title\n",
                                        "---\nSome words\n---\nMore\n", ""};
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        page_t page;
        cr_assert_eq(front_matter_parse(test_arena(), texts[i], &page, &(err_t){0}), 0);
        ASSERT_TEXT(page.body, texts[i]);
        cr_assert_eq(json_object_object_length(page.fields), 0);
    }
}

Test(front_matter, what_is_ambiguous_or_too_large_fails_with_its_cause)
{
    ASSERT_HAS(failure("---\ntools: Read\nBody\n"), "has no end");
    ASSERT_HAS(failure("---\ntools: Read\ntools: Bash\n---\n"), "`tools` twice");
    ASSERT_HAS(failure("---\ntools: Read\na: b: c\ntools: Bash\n---\n"), "`tools` twice");
    ASSERT_HAS(failure("---\na: [[[[[[[[[[[[[[[[[[[[x\n---\n"), "nested");

    const char *bomb = "---\na0: &a0 [x]\n";
    for (int i = 1; i < 40; i++)
        bomb = FORMAT("%sa%d: &a%d [*a%d, *a%d]\n", bomb, i, i, i - 1, i - 1);
    ASSERT_HAS(failure(ARENA_CONCAT(test_arena(), bomb, "---\n")), "aliases");
}

Test(front_matter, an_unquoted_field_gives_what_a_quoted_one_does_and_spoils_no_other)
{
    static const char *const words[] = {"when:", "a:b", "[x]", "{y}", "*", "&z",  "it's", "\"q\"",
                                        "é",     "-",   "|",   ">",   "%", "`c`", "@d",   "!"};
    arena_t *arena = test_arena();
    for (uint64_t round = 1; round <= 500; round++) {
        uint64_t seed = round;
        const char *text = "Use";
        for (uint64_t count = test_random(&seed, 8); count > 0; count--)
            text = ARENA_CONCAT(arena, text, " ", words[test_random(&seed, ARRAY_COUNT(words))]);
        const char *form = "before: [x, y]\na: %s\nafter:\n  inner: >\n    z\nflag: yes";
        const char *quoted = ARENA_CONCAT(arena, "'", text_replace(arena, text, "'", "''"), "'");
        page_t clean = parsed(text_replace(arena, form, "%s", quoted));
        page_t loose = parsed(text_replace(arena, form, "%s", text));
        ASSERT_TEXT(json_text(arena, loose.fields), json_text(arena, clean.fields));
        cr_assert(front_matter_flag(&loose, "flag", false));
    }
}
