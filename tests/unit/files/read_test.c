#include "proto/base/text.h"
#include "tests/unit/files/rig.h"

#include <sys/stat.h>

TestSuite(read, .init = rig_start, .fini = rig_stop, .timeout = 60);

Test(read, gives_numbered_lines_from_an_offset_up_to_a_limit)
{
    test_write("a", "one\n\nthree\nfour");
    ASSERT_TEXT(ASSERT_OK(CALL("read", "{'path':'a'}")), "1\tone\n2\t\n3\tthree\n4\tfour\n");
    ASSERT_TEXT(ASSERT_OK(CALL("read", "{'path':'a','offset':2,'limit':2}")),
                "2\t\n3\tthree\n[Lines 2-3 of 4.]\n");
    ASSERT_TEXT(ASSERT_OK(CALL("read", "{'path':'a','offset':4,'limit':1e30}")), "4\tfour\n");
    ASSERT_TEXT(ASSERT_OK(CALL("read", "{'path':'a','offset':3,'end_line':3}")),
                "3\tthree\n[Lines 3-3 of 4.]\n");
    ASSERT_ERROR(CALL("read", "{'path':'a','offset':5}"), "a has 4 lines");
    test_write("a", "");
    ASSERT_TEXT(ASSERT_OK(CALL("read", "{'path':'a','offset':0}")), "[The file is empty.]");
}

Test(read, hides_a_byte_order_mark_and_carriage_returns_and_repairs_the_rest)
{
    test_write("a", "\uFEFFone\r\ncaf\xe9\r\n");
    ASSERT_TEXT(ASSERT_OK(CALL("read", "{'path':'a'}")),
                "1\tone\n2\tcaf\uFFFD\n[Lines here end in CRLF, which edit keeps.]\n");
}

Test(read, the_offsets_that_it_gives_lead_through_every_line_once)
{
    uint64_t seed = 1;
    buf_t file = {0};
    buf_t wanted = {0};
    for (int line = 1; line <= 3000; line++) {
        int width = (int)test_random(&seed, 200);
        buf_printf(&file, "é%*d\n", width, line);
        buf_printf(&wanted, "%d\té%*d\n", line, width, line);
    }
    test_write("a", buf_finish(&file, test_arena()));

    buf_t got = {0};
    for (int64_t offset = 1; offset;) {
        const char *page = ASSERT_OK(CALL("read", "{'path':'a','offset':%i}", offset));
        const char *note = strchrnul(page, '[');
        buf_add(&got, page, (size_t)(note - page));
        offset = *note ? strtol(strrchr(note, ' '), NULL, 10) : 0;
    }
    cr_assert(text_equal(buf_finish(&got, test_arena()), buf_finish(&wanted, test_arena())));
}

Test(read, cuts_a_long_line_between_characters_and_goes_on)
{
    buf_t file = {0};
    for (int i = 0; i < 100000; i++)
        buf_puts(&file, "日");
    buf_puts(&file, "\nnext\n");
    test_write("a", buf_finish(&file, test_arena()));
    const char *output = ASSERT_OK(CALL("read", "{'path':'a'}"));
    ASSERT_HAS(output, "日… [this line has 283617 more bytes, which bash can show]\n2\tnext\n");
}

Test(read, gives_the_start_of_a_file_that_is_larger_than_memory)
{
    test_write("a", FORMAT("first\n%010000d\n", 0));
    cr_assert_eq(truncate(test_path("a"), (off_t)1 << 40), 0);
    ASSERT_HAS(ASSERT_OK(CALL("read", "{'path':'a','limit':1}")),
               "1\tfirst\n[Lines 1-1. Go on with offset 2.]");
    ASSERT_ERROR(CALL("edit", "{'path':'a','old':'first','new':'x'}"), "limit of 128 MiB");

    /* G6 */
    offer_t endless = {"read", .input = test_json("{'path':'a','offset':9}")};
    rig_offer(&endless, 1);
    endless.ending = true;
    cr_assert_eq(rig_call(endless).tool_finished.status, RESULT_CANCELLED);
}

Test(read, attaches_an_image_within_the_limit)
{
    test_write("a.png", "\x89PNG\r\n\x1a\n");
    tool_finished_event_t result = CALL("read", "{'path':'a.png'}");
    ASSERT_OK(result);
    cr_assert_eq(result.attachments.count, 1);
    ASSERT_TEXT(result.attachments.items[0].type, "image/png");
    ASSERT_TEXT(result.attachments.items[0].data, "iVBORw0KGgo=");

    cr_assert_eq(truncate(test_path("a.png"), CONTENT_SIZE_MAX + 1), 0);
    ASSERT_ERROR(CALL("read", "{'path':'a.png'}"), "limit of 32 MiB");
}

Test(read, says_what_a_thing_is_if_it_is_no_text)
{
    test_write_bytes("sub/binary", "a\0b", 3);
    cr_assert_eq(mkfifo(test_path("fifo"), 0600), 0);
    ASSERT_ERROR(CALL("read", "{'path':'sub/binary'}"), "binary file of 3 bytes");
    ASSERT_ERROR(CALL("read", "{'path':'missing'}"), "missing: No such file");
    ASSERT_ERROR(CALL("read", "{'path':'fifo'}"), "not a regular file");
    ASSERT_ERROR(CALL("grep", "{'path':'fifo','pattern':'a'}"), "not a regular file");
    ASSERT_ERROR(CALL("write", "{'path':'fifo','content':'a'}"), "not a regular file");
}

Test(read, keeps_to_its_room_and_a_line_that_it_cut_for_that_is_not_written_back)
{
    test_write("a", FORMAT("%0600d\n%03000d\nlast\n", 1, 2));
    ASSERT_OK(CALL("read", "{'path':'a'}"));
    ASSERT_HAS(rig_call_in_little_room("read", "{'path':'a','limit':2}"),
               "1\n[Lines 1-1 of 3. Go on with offset 2.]\n[Cut for room");
    const char *cut = rig_call_in_little_room("read", "{'path':'a','offset':2}");
    ASSERT_HAS(cut, "more bytes, which bash can show]\n3\tlast\n");
    ASSERT_ERROR(CALL("write", "{'path':'a','content':%s}", cut + 2), "one that read cut");
}

Test(read, a_file_that_had_no_room_is_not_replaced_until_the_rest_has_been_read)
{
    const char *content = FORMAT("%0600d\n%0600d\n%0600d\n", 1, 2, 3);
    test_write("a", content);
    rig_call_in_little_room("read", "{'path':'a'}");
    ASSERT_ERROR(CALL("write", "{'path':'a','content':'new'}"), "the rest would be lost");
    rig_call_in_little_room("read", "{'path':'a','offset':3}");
    rig_call_in_little_room("read", "{'path':'a','offset':2}");
    ASSERT_ERROR(CALL("write", "{'path':'a','content':'new'}"), "the rest would be lost");
    ASSERT_TEXT(test_read("a"), content);
    rig_call_in_little_room("read", "{'path':'a','offset':3}");
    ASSERT_OK(CALL("write", "{'path':'a','content':'new'}"));

    test_write("a", FORMAT("%0600d\n%03000d\n", 1, 2));
    rig_call_in_little_room("read", "{'path':'a'}");
    rig_call_in_little_room("read", "{'path':'a','offset':2}");
    ASSERT_ERROR(CALL("write", "{'path':'a','content':'new'}"), "the rest would be lost");
    ASSERT_OK(CALL("read", "{'path':'a','offset':2}"));
    ASSERT_OK(CALL("write", "{'path':'a','content':'new'}"));
}

Test(read, lists_one_level_of_a_folder_less_what_a_rule_denies)
{
    test_write("b", "");
    test_write(".env", "");
    test_write("deep/er/c", "");
    test_write("private/d", "");
    ASSERT_TEXT(ASSERT_OK(CALL("read", "{'path':'.'}")), ".env\nb\ndeep/\nprivate/\n");
    ASSERT_TEXT(ASSERT_OK(CALL("read", "{'path':'.','offset':2,'limit':1}")),
                "b\n[Entries 2-2 of 4.]\n");
    static const char *const rules[] = {"read(private/**)", "read(private)", "glob(private/)"};
    for (size_t i = 0; i < ARRAY_COUNT(rules); i++) {
        offer_t offer = {"read", test_json("{'path':'.'}"), .deny = rules[i]};
        ASSERT_TEXT(ASSERT_OK(rig_call(offer).tool_finished), ".env\nb\ndeep/\n");
    }
    offer_t inside = {"read", test_json("{'path':'private'}"), .phase = CALL_NEW,
                      .deny = "read(private/**)"};
    cr_assert_eq(rig_call(inside).tool_finished.status, RESULT_DENIED);

    for (int i = 0; i < 10; i++)
        test_write(FORMAT("deep/%0199d", i), "");
    ASSERT_HAS(rig_call_in_little_room("read", "{'path':'deep'}"),
               "[Entries 1-3 of 11. Go on with offset 4.]");
}
