#include "proto/base/text.h"
#include "tests/support/support.h"
#include "tools/chat/term/markdown.h"

TestSuite(markdown, .timeout = 120);

#define BOLD(text) "\033[1m" text "\033[m"
#define DIM(text) "\033[2m" text "\033[m"
#define ITALIC(text) "\033[3m" text "\033[m"
#define CODE(text) "\033[36m" text "\033[m"

static const format_t styled = {.columns = 30, .styled = true, .unicode = true};
static const format_t plain = {.columns = 30};

static const char *text_of(page_t *page)
{
    buf_t text = {0};
    LIST_EACH (row, &page->rows)
        buf_printf(&text, "%s\n", row->text);
    page_free(page);
    return buf_finish(&text, test_arena());
}

static const char *render(const format_t *format, const char *source)
{
    page_t page = page_new(format);
    markdown_t markdown = {0};
    markdown_feed(&markdown, &page, source);
    markdown_end(&markdown, &page);
    return text_of(&page);
}

Test(markdown, spans_and_blocks_are_styled)
{
    static const char *const cases[][2] = {
        {"a **b** *c* _d_ `e`", "a " BOLD("b") " " ITALIC("c") " " ITALIC("d") " " CODE("e") "\n"},
        {"**a `*` b**", BOLD("a ") "\033[1m" CODE("*") BOLD(" b") "\n"},
        {"``a ` b``", CODE("a ` b") "\n"},
        {"这是**重点**的", "这是" BOLD("重点") "的\n"},
        {"## Title\r\ntext\r\n", BOLD("Title") "\ntext\n"},
        {"- a\n  * b\n10. c", "• a\n  • b\n10. c\n"},
        {"> a", DIM("│ ") ITALIC("a") "\n"},
        {"```c\n# *a*\n```\n*b*",
         DIM("```c") "\n" CODE("# *a*") "\n" DIM("```") "\n" ITALIC("b") "\n"},
        {"````\n```\n````", DIM("````") "\n" CODE("```") "\n" DIM("````") "\n"},
        {"\\*a\\*", "*a*\n"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_TEXT(render(&styled, cases[i][0]), cases[i][1]);
}

Test(markdown, marks_that_are_only_text_stay)
{
    static const char *const cases[] = {
        "2*3*4 and 2 * 3 * 4\n",
        "a_b_c and __init__\n",
        "*.c, *.h and src/**/*.c\n",
        "an **open mark\n",
        "a `tick\n",
        "#include <a.h>\n",
        "-1 and C:\\a\\b\n",
        "| not a table\n",
        "_a_b and char *a, *b\n",
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_TEXT(render(&styled, cases[i]), cases[i]);
}

Test(markdown, with_no_styles_the_marks_stay)
{
    const char *source = "# A\n* **b** `c`\n> d\n---\n";
    ASSERT_TEXT(render(&plain, source), source);
}

Test(markdown, prose_breaks_between_words_and_code_does_not_break)
{
    ASSERT_TEXT(render(&plain, "- one two three four five six seven eight"),
                "- one two three four five six\n  seven eight\n");
    ASSERT_TEXT(render(&plain, "a 日本語日本語日本語日本語日本語日本語"),
                "a 日本語日本語日本語日本語日本\n語日本語\n");
    const char *code = "```\none two three four five six seven eight\n```\n";
    ASSERT_TEXT(render(&plain, code), code);
}

Test(markdown, a_table_is_aligned_and_its_widest_cells_wrap)
{
    ASSERT_TEXT(
        render(&plain, "|a|b|\n|-|:-:|\n|日本|x \\| y|\n| |one two three four five six|\nend"),
        "a     b\n"
        "----  ------------------------\n"
        "日本  x | y\n"
        "      one two three four five\n"
        "      six\n"
        "end\n");
}

Test(markdown, controls_are_spelt_out)
{
    ASSERT_TEXT(render(&plain, "\033[2J\a\rx\xc2\x9b\n\xe2\x80\xae\xe2\x80\xac\xff"),
                "\\x1b[2J\\x07\\x0dx\\u009b\n\\u202e\\u202c\\xff\n");
}

Test(markdown, what_is_held_back_shows_in_the_preview)
{
    page_t past = page_new(&styled);
    page_t live = page_new(&styled);
    markdown_t markdown = {0};
    markdown_feed(&markdown, &past, "one\nand **two** and *thr");
    markdown_preview(&markdown, &live);
    ASSERT_TEXT(text_of(&live), "and " BOLD("two") " and *thr\n");

    markdown_feed(&markdown, &past, "ee*");
    markdown_end(&markdown, &past);
    ASSERT_TEXT(text_of(&past), "one\nand " BOLD("two") " and " ITALIC("three") "\n");
}

static char *random_source(uint64_t *seed)
{
    static const char *const pieces[] = {
        "*",
        "**",
        "_",
        "`",
        "```",
        "~~~",
        "\n",
        "\n",
        "\r\n",
        "\r",
        " ",
        " ",
        "\t",
        "# ",
        "- ",
        "1. ",
        "> ",
        "---",
        "\\",
        "word",
        "a longer",
        "日本語",
        "🙂",
        "e\xcc\x81",
        "\033",
        "[2J",
        "\177",
        "\xc2\x9b",
        "\xe6\x97",
        "\xff",
        "\xe2\x80\xae\xe2\x80\xac",
        "|",
        "\n|",
        "/",
        "\n| a | b |\n|-|-|\n|",
    };
    buf_t source = {0};
    bool has_long_lines = test_random(seed, 8) == 0;
    for (uint64_t count = test_random(seed, has_long_lines ? 400 : 60); count; count--) {
        const char *piece = pieces[test_random(seed, ARRAY_COUNT(pieces))];
        buf_puts(&source, has_long_lines && strchr(piece, '\n') ? "" : piece);
    }
    return buf_finish(&source, test_arena());
}

static const char *without_looks(const char *text)
{
    static const char *const attrs[] = {"\033[m", "\033[1m", "\033[2m", "\033[3m", "\033[36m"};
    for (size_t i = 0; i < ARRAY_COUNT(attrs); i++)
        text = text_replace(test_arena(), text, attrs[i], "");
    return text;
}

static void assert_preview_fits(const markdown_t *markdown, const format_t *format, uint64_t start)
{
    page_t live = page_new(format);
    markdown_preview(markdown, &live);
    LIST_EACH (row, &live.rows)
        if (row->columns > format->columns)
            cr_assert_fail("seed %lu: \"%s\" is too wide", start, row->text);
    page_free(&live);
}

Test(markdown, any_split_gives_the_same_rows_and_no_control_gets_through)
{
    for (uint64_t start = 1; start <= 600; start++) {
        uint64_t seed = start;
        format_t format = {
            .columns = 3 + test_random(&seed, 60), .styled = start % 4, .unicode = true};
        const char *source = random_source(&seed);
        page_t page = page_new(&format);
        markdown_t markdown = {0};
        for (const char *at = source; *at;) {
            size_t size = strnlen(at, 1 + test_random(&seed, start % 2 ? 2 : 30));
            markdown_feed(&markdown, &page, arena_copy(page.arena, at, size));
            if (test_random(&seed, 8) == 0)
                assert_preview_fits(&markdown, &format, start);
            at += size;
        }
        markdown_end(&markdown, &page);

        const char *rows = text_of(&page);
        cr_assert(text_equal(rows, render(&format, source)), "seed %lu: the split shows", start);
        const char *bare = format.styled ? without_looks(rows) : rows;
        cr_assert(text_equal(bare, text_escaped(test_arena(), bare)), "seed %lu: %s", start, bare);
    }
}
