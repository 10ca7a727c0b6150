/* What read masks, repairs or cuts never takes the place of the real bytes. */
#include "actors/capability/files/shown.h"
#include "proto/base/text.h"
#include "store/config/redact.h"
#include "tests/unit/files/rig.h"

#define OTHER_KEY "sk-fedcba9876543210"

TestSuite(shown, .init = rig_start, .fini = rig_stop, .timeout = 60);

/* The numbered lines of a read of "a", as a model would copy them. */
static const char *read_back(void)
{
    buf_t copy = {0};
    for (const char *at = ASSERT_OK(CALL("read", "{'path':'a'}")); *at && *at != '[';) {
        const char *text = strchr(at, '\t') + 1;
        at = strchr(text, '\n') + 1;
        buf_add(&copy, text, (size_t)(at - text));
    }
    return buf_finish(&copy, test_arena());
}

static tool_finished_event_t write_changed(const char *text, const char *old, const char *new)
{
    return CALL("write", "{'path':'a','content':%s}", text_replace(test_arena(), text, old, new));
}

static const char *long_line(size_t size, const char *end)
{
    return ARENA_CONCAT(test_arena(), memset(arena_alloc(test_arena(), size + 1), 'x', size), end);
}

Test(shown, a_write_of_what_was_read_keeps_the_real_bytes)
{
    const char *files[] = {
        "key = " RIG_KEY "\nport = 80\nagain = " RIG_KEY "\n", "caf\xe9\nport = 80\ncaf\xe9\n",
        "\uFEFFone\r\nport = 80\r\n" RIG_KEY "\xff\r\n",       "\r\n\nport = 80\n\n\r\n",
        long_line(20000, " the end\r\nport = 80\r\n"),
    };
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        test_write("a", files[i]);
        const char *text = read_back();
        ASSERT_OK(write_changed(text, "= 80", "= 81"));
        ASSERT_TEXT(test_read("a"), text_replace(test_arena(), files[i], "= 80", "= 81"));
        ASSERT_OK(write_changed(text, "= 80", "= 82"));
        ASSERT_TEXT(test_read("a"), text_replace(test_arena(), files[i], "= 80", "= 82"));
    }
}

Test(shown, a_write_is_refused_if_the_real_bytes_cannot_be_put_back)
{
    const char *cases[][4] = {
        {"key = " RIG_KEY "\n", "key", "KEY", "where the file has a key"},
        {"caf\xe9 noir\n", "noir", "au lait", "not UTF-8"},
        {"gr\xf6\xdf\n-\ngr\xfc\xdf\n", "-", "+", "several different lines"},
        {"a " RIG_KEY "\n-\na [redacted]\n", "-", "+", "several different lines"},
        {long_line(20000, "\n"), "x…", "y…", "line 1 is longer"},
        {long_line(20000, "\n"), "… [this line has 3616 more bytes, which bash can show]", "",
         "line 1 is longer"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        test_write("a", cases[i][0]);
        ASSERT_ERROR(write_changed(read_back(), cases[i][1], cases[i][2]), cases[i][3]);
        ASSERT_TEXT(test_read("a"), cases[i][0]);
    }
}

Test(shown, a_cut_line_stays_guarded_through_another_page_and_an_edit)
{
    test_write("a", long_line(20000, "\none\n"));
    read_back();
    ASSERT_OK(CALL("read", "{'path':'a','offset':2}"));
    ASSERT_OK(CALL("edit", "{'path':'a','old':'one','new':'two'}"));
    ASSERT_ERROR(CALL("write", "{'path':'a','content':'xxx\\ntwo\\n'}"), "line 1 is longer");
}

Test(shown, a_write_may_drop_a_key_replace_its_own_long_line_and_quote_the_marks)
{
    test_write("a", "key = " RIG_KEY "\n");
    read_back();
    const char *contents[] = {"key = $KEY\n", "[redacted] \uFFFD\n", long_line(20000, ""), "short"};
    for (size_t i = 0; i < ARRAY_COUNT(contents); i++) {
        ASSERT_OK(CALL("write", "{'path':'a','content':%s}", contents[i]));
        ASSERT_TEXT(test_read("a"), contents[i]);
    }
}

Test(shown, no_cut_leaves_the_start_of_a_key_and_edit_says_why_a_mask_does_not_match)
{
    test_write("a", long_line(SHOWN_LINE_SIZE_MAX - 15, RIG_KEY "\n"));
    ASSERT_LACKS(read_back(), "sk-");
    const char *start = long_line(145, "");
    test_write("a", ARENA_CONCAT(test_arena(), start, RIG_KEY "\n"));
    tool_finished_event_t near =
        CALL("edit", "{'path':'a','old':%s,'new':''}", long_line(145, "!"));
    ASSERT_LACKS(ASSERT_ERROR(near, start), "sk-");
    ASSERT_ERROR(CALL("edit", "{'path':'a','old':'x[redacted]','new':''}"), "may have a key");
}

/* Whatever a file is made of, to write back all that was shown changes nothing or is refused. */
Test(shown, random_files_come_back_whole)
{
    static const bytes_t parts[] = {{"a", 1},      {"\n", 1},      {"\n", 1},      {"\r\n", 2},
                                    {"\xe9", 1},   {"\0", 1},      {"\uFFFD", 3},  {"b c", 3},
                                    {RIG_KEY, 19}, {REDACTED, 10}, {OTHER_KEY, 19}};
    secrets_t secrets = {0};
    redact_add_key(test_arena(), &secrets, RIG_KEY);
    redact_add_key(test_arena(), &secrets, OTHER_KEY);
    unsigned seed = 1;
    int restored_count = 0;
    for (int round = 0; round < 2000; round++) {
        buf_t made = {0};
        for (int count = 1 + rand_r(&seed) % 16; count > 0; count--) {
            bytes_t part = parts[(size_t)rand_r(&seed) % ARRAY_COUNT(parts)];
            buf_add(&made, part.data, part.size);
        }
        original_t original = {.file.size = made.size, .secrets = &secrets};
        original.file.data = buf_finish(&made, test_arena());
        const char *text = text_replace(
            test_arena(), redact_bytes(test_arena(), &secrets, original.file), "\r\n", "\n");
        bytes_t restored;
        if (shown_restore(test_arena(), &original, (bytes_t){text, strlen(text)}, &restored,
                          &(err_t){0}) != 0)
            continue;
        cr_assert(bytes_equal(restored, original.file), "round %d: %s", round, text);
        restored_count++;
    }
    cr_assert_gt(restored_count, 1800);
}
