#include "proto/base/text.h"
#include "proto/wire/limits.h"
#include "tests/support/support.h"
#include "tools/chat/term/editor.h"

#include <locale.h>

TestSuite(keys, .timeout = 120);

#define UP "\033[A"
#define DOWN "\033[B"
#define LEFT "\033[D"
#define NEWLINE "\033\r"
#define PASTE(text) "\033[200~" text "\033[201~"

/* As "KIND:TEXT" for each, when the bytes come so many at a time. Runs of text are joined. */
static const char *strokes_of(const char *bytes, size_t step)
{
    keys_t keys = {0};
    buf_t all = {0};
    stroke_t stroke;
    for (const char *at = bytes; *at;) {
        size_t size = strnlen(at, step);
        buf_add(&keys.typed, at, size);
        at += size;
        while (keys_next(&keys, test_arena(), !*at, &stroke))
            if (stroke.kind == KEY_TEXT)
                buf_puts(&all, stroke.text);
            else
                buf_printf(&all, "<%d:%s>", stroke.kind, stroke.text ? stroke.text : "");
    }
    buf_free(&keys.typed);
    return buf_finish(&all, test_arena());
}

Test(keys, keys_and_pastes_do_not_depend_on_how_their_bytes_arrive)
{
    const char *bytes = "日" UP "\033[15;2~é" PASTE("a\r\n\tb\r\003\033[A") "\r\033";
    const char *wanted = FORMAT("日<%d:><%d:>é<%d:a\n\tb\n\003\033[A><%d:><%d:>", KEY_UP,
                                KEY_UNKNOWN, KEY_PASTE, KEY_ENTER, KEY_ESCAPE);
    for (size_t step = 1; step <= strlen(bytes); step++)
        ASSERT_TEXT(strokes_of(bytes, step), wanted);
}

Test(keys, a_paste_keeps_the_lines_that_are_sent_as_extended_keys)
{
    const char *bytes = PASTE("a\033[106;5ub\033[27;5;109~\033[27;5;106~c\033[13u\033[105;5ud"
                              "\033[97u\033[1;5A\033[27;5~\033[");
    const char *wanted = FORMAT("<%d:a\nb\nc\n\td\033[97u\033[1;5A\033[27;5~\033[>", KEY_PASTE);
    for (size_t step = 1; step <= strlen(bytes); step++)
        ASSERT_TEXT(strokes_of(bytes, step), wanted);
}

Test(keys, early_lines_are_a_paste_but_one_line_is_typing)
{
    static const char *const cases[][2] = {
        {"a\r\tb\r", PASTE("a\r\tb\r")},
        {"a\n\nb\004", PASTE("a\n\nb") "\004"},
        {"hello\r\n", "hello\r\n"},
        {PASTE("a\nb") "\r", PASTE("a\nb") "\r"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        keys_t keys = {0};
        keys_add_early(&keys, cases[i][0], strlen(cases[i][0]));
        ASSERT_TEXT(buf_finish(&keys.typed, test_arena()), cases[i][1]);
    }
}

Test(keys, a_paste_over_the_limit_is_dropped_as_it_comes)
{
    keys_t keys = {0};
    stroke_t stroke;
    buf_puts(&keys.typed, "\033[200~");
    const char *block = FORMAT("%*s", MIB, "\r");
    for (size_t size = 0; size <= CONTENT_SIZE_MAX + MIB; size += MIB) {
        buf_puts(&keys.typed, block);
        cr_assert_not(keys_next(&keys, test_arena(), false, &stroke));
    }
    cr_assert_lt(keys.typed.size, KIB);

    buf_puts(&keys.typed, "\033[201~x");
    cr_assert(keys_next(&keys, test_arena(), false, &stroke));
    cr_assert(stroke.kind == KEY_PASTE && !stroke.text);
    ASSERT_TEXT(keys.typed.data, "x");
    buf_free(&keys.typed);
}

static void destroy(void *editor)
{
    editor_destroy(&(editor_t *){editor});
}

static editor_t *new_editor(void)
{
    err_t err;
    setlocale(LC_CTYPE, "C.UTF-8");
    editor_t *editor = editor_new(&err);
    cr_assert(editor, "%s", err.text);
    return arena_adopt(test_arena(), editor, destroy);
}

static const char *type(editor_t *editor, const char *bytes)
{
    keys_t keys = {0};
    buf_puts(&keys.typed, bytes);
    for (stroke_t stroke; keys_next(&keys, test_arena(), true, &stroke);)
        editor_press(editor, stroke);
    buf_free(&keys.typed);
    return editor_text(editor, test_arena());
}

Test(keys, the_editor_has_the_keys_of_a_shell)
{
    static const char *const cases[][2] = {
        {"日本語" LEFT "\177é", "日é語"},
        {"one two\027\001\031 ", "two one "},
        {"one two\033b\025", "two"},
        {"one two\001\033f\013!", "one!"},
        {"ab\001\033[3~\004\004c", "c"},
        {"one" NEWLINE "two\001-" UP "+" DOWN "\005.", "o+ne\n-two."},
        {"a\033x\026\033[1;9Qb", "ab"},
    };
    editor_t *editor = new_editor();
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        editor_reset(editor, "");
        ASSERT_TEXT(type(editor, cases[i][0]), cases[i][1]);
    }
}

Test(keys, the_history_is_walked_and_searched_and_no_draft_is_lost)
{
    editor_t *editor = new_editor();
    editor_remember(editor, "fix the 日本 test");
    editor_remember(editor, "two\nlines");
    editor_remember(editor, "Fix it");

    ASSERT_TEXT(type(editor, "draft" UP UP UP UP), "fix the 日本 test");
    ASSERT_TEXT(type(editor, DOWN DOWN DOWN DOWN), "draft");
    ASSERT_TEXT(type(editor, "\022fix"), "Fix it");
    ASSERT_TEXT(type(editor, "\022\005!"), "fix the 日本 test!");

    const char *draft = FORMAT("a%*sz", 5 * KIB, "");
    editor_reset(editor, draft);
    ASSERT_TEXT(type(editor, UP), "draft");
    ASSERT_TEXT(type(editor, DOWN), draft);
}

Test(keys, a_large_paste_is_edited_as_one_character_and_sent_whole)
{
    editor_t *editor = new_editor();
    const char *large = FORMAT("%*s", MIB, "日\n");
    const char *text = type(editor, FORMAT("a" PASTE("%s") "c" LEFT LEFT "b", large));
    cr_assert(text_equal(text, FORMAT("ab%sc", large)));

    page_t page = page_new(&(format_t){.columns = 80, .rows = 24});
    editor_draw(editor, &page, ATTR_PLAIN, "> ");
    ASSERT_TEXT(page.rows.items->text, "> ab[1024 KiB of text]c");
    page_free(&page);
    ASSERT_TEXT(type(editor, "\004"), "abc");
}

Test(keys, whatever_is_typed_the_cursor_is_in_rows_that_fit)
{
    static const char *const pieces[] = {
        UP,          DOWN,    LEFT,
        NEWLINE,     "\177",  "\001",
        "\005",      "\013",  "\024",
        "\025",      "\027",  "\031",
        "\022",      "\033b", "\033d",
        "\004",      "word ", "日本語",
        "e\xcc\x81", "\xff",  "\033[200~\t\033[2J\n\033[106;5u\033[201~",
    };
    editor_t *editor = new_editor();
    for (uint64_t start = 1; start <= 100; start++) {
        uint64_t seed = start;
        format_t format = {.columns = 3 + test_random(&seed, 40), .rows = 9};
        editor_reset(editor, "");
        for (int i = 0; i < 60; i++)
            type(editor, pieces[test_random(&seed, ARRAY_COUNT(pieces))]);
        editor_remember(editor, editor_text(editor, test_arena()));

        page_t page = page_new(&format);
        cursor_t cursor = editor_draw(editor, &page, ATTR_PLAIN, "> ");
        cr_assert(cursor.row < page.rows.count && page.rows.count <= 3 &&
                      cursor.column <= format.columns,
                  "seed %lu", start);
        LIST_EACH (row, &page.rows)
            cr_assert(row->columns <= format.columns && !strchr(row->text, '\033'), "seed %lu",
                      start);
        page_free(&page);
    }
}
