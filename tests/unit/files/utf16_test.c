#include "proto/base/utf16.h"

#include "proto/os/file.h"
#include "tests/unit/files/rig.h"

TestSuite(utf16, .init = rig_start, .fini = rig_stop, .timeout = 60);

static bytes_t encoded(utf16_t order, const char *text)
{
    return utf16_encode(test_arena(), order, (bytes_t){text, strlen(text)});
}

static void assert_file_is(bytes_t wanted)
{
    bytes_t file;
    cr_assert_eq(file_read(test_arena(), test_path("a"), MIB, &file, &(err_t){0}), 0);
    cr_assert(bytes_equal(file, wanted));
}

Test(utf16, a_file_is_read_edited_and_written_and_keeps_its_mark_order_and_line_ends)
{
    cr_assert(
        bytes_equal(encoded(UTF16_BIG_ENDIAN, "é🙂"), (bytes_t){"\0\xe9\xd8\x3d\xde\x42", 6}));
    for (int form = 0; form < 4; form++) {
        utf16_t order = form % 2 ? UTF16_BIG_ENDIAN : UTF16_LITTLE_ENDIAN;
        const char *mark = form < 2 ? "\uFEFF" : "";
        bytes_t file = encoded(order, ARENA_CONCAT(test_arena(), mark, "port = 80\r\né🙂\r\n"));
        test_write_bytes("a", file.data, file.size);
        ASSERT_HAS(ASSERT_OK(CALL("read", "{'path':'a'}")),
                   "1\tport = 80\n2\té🙂\n[The file is UTF-16");
        ASSERT_TEXT(ASSERT_OK(CALL("grep", "{'path':'a','pattern':'^port'}")), "a:1:port = 80\n");

        tool_finished_event_t edited = CALL("edit", "{'path':'a','old':'0','new':'1\\n日'}");
        ASSERT_HAS(ASSERT_OK(edited), "in 1 place, at line 1.");
        ASSERT_HAS(edited.diff, "+日\r\n é🙂");
        assert_file_is(
            encoded(order, ARENA_CONCAT(test_arena(), mark, "port = 81\r\n日\r\né🙂\r\n")));

        ASSERT_OK(CALL("write", "{'path':'a','content':'new\\n'}"));
        assert_file_is(encoded(order, ARENA_CONCAT(test_arena(), mark, "new\r\n")));
    }
}

Test(utf16, a_file_that_is_cut_short_is_named_and_left_alone)
{
    bytes_t file = {"\xff\xfex\0y", 5};
    test_write_bytes("a", file.data, file.size);
    ASSERT_ERROR(CALL("read", "{'path':'a'}"), "UTF-16");
    ASSERT_ERROR(CALL("edit", "{'path':'a','old':'x','new':'yy'}"), "UTF-16");
    assert_file_is(file);
    cr_assert_eq(utf16_detect((bytes_t){"\xff\xfe\0\0x\0\0\0", 8}), UTF16_NONE);
    cr_assert_eq(utf16_detect((bytes_t){"text", 4}), UTF16_NONE);
}

Test(utf16, a_file_in_utf32_is_named_and_left_alone)
{
    static const bytes_t files[] = {{"\xff\xfe\0\0x\0\0\0", 8},
                                    {"\0\0\xfe\xff\0\0\0x", 8},
                                    {"x\0\0\0\n\0\0\0", 8},
                                    {"\0\0\0x\0\0\0\n", 8}};
    for (size_t i = 0; i < ARRAY_COUNT(files); i++) {
        test_write_bytes("a", files[i].data, files[i].size);
        ASSERT_ERROR(CALL("read", "{'path':'a'}"), "UTF-32");
        ASSERT_ERROR(CALL("edit", "{'path':'a','old':'x','new':'yy'}"), "UTF-32");
        assert_file_is(files[i]);
    }
    cr_assert_not(utf32_detect(encoded(UTF16_LITTLE_ENDIAN, "x\n")));
    cr_assert_not(utf32_detect((bytes_t){"\0\0\0\0", 4}));
    cr_assert_not(utf32_detect((bytes_t){"", 0}));
}

Test(utf16, any_units_come_back_as_they_were)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char units[12];
        for (size_t i = 0; i < sizeof units; i++)
            units[i] = "\0"
                       "a\x07\xd8\xdb\xdc\xdf\xff"[test_random(&seed, 8)];
        utf16_t order = round % 2 ? UTF16_BIG_ENDIAN : UTF16_LITTLE_ENDIAN;
        bytes_t file = {units, sizeof units};
        bytes_t text;
        cr_assert_eq(utf16_decode(test_arena(), order, file, &text, &(err_t){0}), 0);
        cr_assert(bytes_equal(utf16_encode(test_arena(), order, text), file), "round %d", round);
    }
}
