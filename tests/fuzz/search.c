/* Matching words, and peeking at a stored row that nobody has checked. */
#include "proto/base/search/words.h"
#include "proto/base/text.h"
#include "proto/codec/unpack.h"
#include "tests/fuzz/fuzz.h"

enum { EXCERPT_SIZE = 40 };

static void promise_peeks(arena_t *arena, bytes_t row)
{
    bytes_t text = unpack_peek_text(row, "text");
    PROMISE(!text.size || (text.data > row.data && text.data + text.size <= row.data + row.size),
            "a peek leaves its row");
    event_t event;
    if (record_decode(arena, row, &kind_event, &event, &(err_t){0}) != 0 ||
        event.type != EVENT_TEXT)
        return;
    row = record_bytes(arena, &kind_event, &event);
    PROMISE(bytes_equal(unpack_peek_text(row, "text"),
                        (bytes_t){event.text.text, strlen(event.text.text)}) &&
                unpack_peek_is_zero(row, "offset") == !event.text.offset,
            "a peek differs from the decoder");
}

static void run(arena_t *arena, bytes_t input)
{
    promise_peeks(arena, input);
    const char *text = text_repaired(arena, input.data, input.size);
    bytes_t rest = {text, strlen(text)}, line = take_line(&rest);
    str_t typed = arena_copy(arena, line.data, line.size);
    words_t *words = words_new(arena, &(str_list_t)LIST_ONE(&typed));
    if (!words)
        return;
    words_match(words, input);
    text = ARENA_CONCAT(arena, arena_copy(arena, rest.data, rest.size), typed);
    PROMISE(words_match(words, (bytes_t){text, strlen(text)}), "%s is not found", typed);
    const char *excerpt = words_excerpt(words, arena, text, EXCERPT_SIZE);
    promise_text(excerpt);
    PROMISE(strlen(excerpt) <= EXCERPT_SIZE, "%s is too long", excerpt);
}

static void add_seeds(arena_t *arena, inputs_t *seeds)
{
    for (unsigned type = 1; type < EVENT_COUNT; type++)
        *LIST_PUSH(arena, seeds) =
            record_bytes(arena, &kind_event, sample_new(arena, &kind_event, type, true));
}

const target_t target_search = {"search", run, add_seeds};
