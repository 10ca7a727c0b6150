/* What a request's body borrows from the transcript, and how long it may be. */
#include "actors/executor/transcript/quoted.h"
#include "proto/base/text.h"
#include "tests/unit/model/talk.h"

TestSuite(body, .timeout = 60, .fini = talk_end);

/* Seeded text with every kind of escape. */
static const char *awkward(unsigned seed, size_t size)
{
    static const char *const pieces[] = {"a",       "word ", "\n",        "\"",     "\\",
                                         "\\ud83d", "\t",    "\x01",      "\u2028", "\u00e9",
                                         "\x7f",    "/*",    "\U0002d800"};
    buf_t text = {0};
    while (text.size < size)
        buf_puts(&text, pieces[(size_t)rand_r(&seed) % ARRAY_COUNT(pieces)]);
    return buf_finish(&text, test_arena());
}

static void add_result(const char *output)
{
    ANSWER("{'calls':[{'name':'read','input':{'path':%s}}]}", awkward(0, 200));
    talk_finish(RESULT_OK, output);
}

Test(body, a_quoted_text_is_sent_as_its_json_and_comes_back_as_it_was)
{
    for (unsigned seed = 0; seed < 300; seed++) {
        const char *start = awkward(seed, seed), *more = awkward(~seed, seed % 7);
        const char *text = ARENA_CONCAT(test_arena(), start, more);
        quoted_t quoted = quoted_extend(test_arena(), quoted_make(test_arena(), start), more);
        quoted.is_pooled = seed % 2;
        rope_t rope = {0};
        quoted_put(&rope, quoted);

        ASSERT_TEXT(rope_join(&rope, test_arena()).data, test_json("%s", text));
        ASSERT_TEXT(quoted_text(test_arena(), quoted), text);
        cr_assert(quoted.size == strlen(text) && quoted.has_words == !text_is_blank(text));
        rope_free(&rope);
    }
}

Test(body, a_rope_reads_the_same_in_pieces_of_any_size)
{
    rope_t rope = {0};
    buf_t whole = {0};
    for (unsigned seed = 0; seed < 40; seed++) {
        const char *text = awkward(seed, seed * 97 % 400);
        buf_puts(&whole, text);
        if (seed % 3)
            rope_borrow(&rope, (bytes_t){text, strlen(text)});
        else
            buf_puts(&rope.own, text);
    }
    for (size_t size = 1; size < 2 * whole.size; size += size / 2 + 1) {
        char *read = arena_alloc(test_arena(), whole.size + size + 1);
        size_t at = 0;
        for (size_t count; (count = rope_read(&rope, at, read + at, size)); at += count)
            cr_assert_leq(count, size);
        ASSERT_TEXT(read, whole.data);
    }
    cr_assert_eq(rope_size(&rope), whole.size);
    rope_free(&rope);
    buf_free(&whole);
}

Test(body, prompts_results_and_images_are_not_copied_for_a_request)
{
    const char *text = awkward(1, 100 * KIB);
    attachment_t image = {.type = "image/png",
                          .data = memset(arena_alloc(test_arena(), 100 * KIB + 1), 'A', 100 * KIB)};
    EACH_API (api) {
        LOG(EVENT_PROMPT, .turn = ++talk.turn, .prompt = {text, .attachments = LIST_ONE(&image)});
        LOG(.type = EVENT_TURN_STARTED);
        add_result(text);
        LOG(EVENT_NOTE, .note = {.text = "A note."});

        talk_ask();

        cr_assert_lt(wire.long_body->own.size, 50 * KIB);
        ASSERT_HAS(wire.body, test_json("%s", text));
        ASSERT_HAS(wire.body, image.data);
    }
}

Test(body, outlasts_a_summary_and_the_transcript_itself)
{
    talk_begin(API_CHAT);
    add_result(awkward(1, 200 * KIB));
    talk_ask();

    LOG(EVENT_COMPACTED, .compacted = {.summary = "Another executor's."});
    talk_restart();

    ASSERT_TEXT(rope_join(wire.long_body, test_arena()).data, wire.body);
}

Test(body, past_the_limit_it_is_not_sent_and_ends_as_an_overflow)
{
    size_t size = REQUEST_BODY_SIZE_MAX / strlen("\\u0001") + 1;
    talk_begin(API_CHAT);
    talk_prompt(memset(arena_alloc(test_arena(), size + 1), 1, size));

    talk_ask();
    cr_assert_null(wire.open);
    talk_wait(0);

    ASSERT_FAILS(false, "would take 65 MiB, past the limit of 64 MiB; prompt again with fewer");
    cr_assert(talk.end.overflow);
}
