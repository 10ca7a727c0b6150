#include "proto/base/text.h"
#include "tests/support/pluck.h"
#include "tools/cli/tap/tap.h"

TestSuite(tap, .timeout = 30);

static const char *line_of(tap_t *tap, zmsg_t *frames)
{
    const char *line = tap_line(tap, test_arena(), frames, 1000);
    zmsg_destroy(&frames);
    return line;
}

static zmsg_t *prompt(const char *session, const char *text)
{
    return envelope_pack((header_t){.from = "client", .to = "registry", .id = 7},
                         &(msg_t){MSG_PROMPT, .prompt = {"k", session, .text = text}},
                         &(secrets_t){.key = "sk-secret"});
}

static zmsg_t *done(int64_t re)
{
    return envelope_pack((header_t){.from = "registry", .to = "client", .re = re},
                         &(msg_t){.type = MSG_DONE}, NULL);
}

Test(tap, a_message_is_one_line_with_no_control_byte_and_no_private_part)
{
    const char *line = line_of(&(tap_t){.columns = SIZE_MAX}, prompt("s1", "a\n\033[2J"));
    ASSERT_HAS(line, "#007  key=k session=s1 text=\"a\\n\\u001b[2J\"");
    ASSERT_LACKS(line, "secret");
    ASSERT_TEXT(
        line_of(&(tap_t){.json = true}, prompt("s1", "hi")),
        "{\"time\":1000,\"from\":\"client\",\"to\":\"registry\",\"type\":\"prompt\",\"id\":7,"
        "\"body\":{\"key\":\"k\",\"session\":\"s1\",\"text\":\"hi\"}}");
}

Test(tap, a_line_for_a_terminal_is_bounded)
{
    const char *text = FORMAT("%100000s", "");
    cr_assert_lt(strlen(line_of(&(tap_t){.columns = 80}, prompt("s1", text))), 1000);
}

Test(tap, a_session_has_its_messages_and_their_replies)
{
    tap_t tap = {.session = "s1", .json = true};
    cr_assert_null(line_of(&tap, prompt("s2", "hi")));
    cr_assert_null(line_of(&tap, done(7)));
    cr_assert_not_null(line_of(&tap, prompt("s1", "hi")));
    cr_assert_not_null(line_of(&tap, done(7)));
    cr_assert_null(line_of(&tap, done(8)));
}

Test(tap, actors_and_types_are_matched_by_pattern)
{
    cr_assert_not_null(line_of(&(tap_t){.actor = "reg*", .type = "d?ne"}, done(1)));
    cr_assert_not_null(line_of(&(tap_t){.actor = "client"}, done(1)));
    cr_assert_null(line_of(&(tap_t){.actor = "shell"}, done(1)));
    cr_assert_null(line_of(&(tap_t){.type = "prompt"}, done(1)));
}

Test(tap, a_damaged_message_still_shows_as_json_and_as_a_harmless_line)
{
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        zmsg_t *frames = prompt("s1", "some text");
        zframe_t *frame = zmsg_first(frames);
        frame = round % 2 ? frame : zmsg_next(frames);
        zframe_data(frame)[test_random(&seed, zframe_size(frame))] = (byte)test_random(&seed, 256);

        const char *json = tap_line(&(tap_t){.json = true}, test_arena(), frames, 1);
        ASSERT_TEXT(dig_text(parse_json(json), "time"), "1");
        const char *line = line_of(&(tap_t){.columns = 200}, frames);
        ASSERT_TEXT(text_escaped(test_arena(), line), line);
        ASSERT_LACKS(line, "\n");
    }
}
