#include "actors/executor/model/molds.h"
#include "proto/base/text.h"
#include "tests/support/support.h"

TestSuite(molds, .timeout = 120);

static molds_t molds;

/* It must give just what the parser does, whatever came before. */
static json_object *read_alike(arena_t *arena, const char *text)
{
    json_object *poured = NULL, *parsed = NULL;
    err_t err;
    int result = molds_parse(&molds, arena, (bytes_t){text, strlen(text)}, &poured, &err);
    if (result != json_parse(arena, text, strlen(text), &parsed, &err) ||
        (result == 0 && !text_equal(json_text(arena, poured), json_text(arena, parsed))) ||
        (result == 0 && !text_equal(json_str(poured, "a"), json_str(parsed, "a"))))
        cr_assert_fail("%s was read as %s", text, result ? "an error" : json_text(arena, poured));
    return poured;
}

Test(molds, an_event_like_an_earlier_one_needs_no_new_tree)
{
    arena_t *arena = test_arena();
    json_object *first = read_alike(arena, "{\"a\":\"x\",\"n\":[1,null,true],\"o\":{}}");
    read_alike(arena, "{\"other\":1}");

    cr_assert_eq(read_alike(arena, "{\"a\": \"two\\n größe\", \"n\":[20,null,true],\"o\":{}   }"),
                 first);
    cr_assert_neq(read_alike(arena, "{\"a\":\"x\",\"n\":[1,null,false],\"o\":{}}"), first);
    molds_free(&molds);
}

Test(molds, a_string_may_grow_and_then_be_empty)
{
    read_alike(test_arena(), "{\"a\":\"x\"}");
    read_alike(test_arena(), "{\"a\":\"much longer than the first one was\"}");
    ASSERT_TEXT(json_str(read_alike(test_arena(), "{\"a\":\"\"}"), "a"), "");
    molds_free(&molds);
}

#define PICK(seed, choices) (choices)[test_random(seed, ARRAY_COUNT(choices))]

static char *random_event(arena_t *arena, uint64_t *seed)
{
    static const char *const keys[] = {"a", "a", "a", "ab", "", "\\u0061", "b\\\":1,\\\"c", "b"};
    static const char *const strings[] = {"",         "w",    "a longer one", "\\n\\\"\\\\",
                                          "\\u0000x", "\xff", "\\x",          "\\ud83d\\ude00",
                                          "größe",    "\t"};
    static const char *const others[] = {"0",
                                         "7",
                                         "007",
                                         "-1",
                                         "1.5",
                                         "1e3",
                                         "null",
                                         "true",
                                         "[]",
                                         "[1]",
                                         "[1,2]",
                                         "{}",
                                         "99999999999999999999",
                                         "123456789012345678"};
    char *text = arena_printf(arena, "{\"%s\":\"%s\",\"%s\":%s}", PICK(seed, keys),
                              PICK(seed, strings), test_random(seed, 4) ? "c" : PICK(seed, keys),
                              test_random(seed, 2) ? "12" : PICK(seed, others));
    if (test_random(seed, 4) == 0)
        text[test_random(seed, strlen(text))] = PICK(seed, "\"\\,:{}[] 0\n");
    return text;
}

Test(molds, give_what_the_parser_gives_for_any_run_of_events)
{
    arena_t *arena = arena_new();
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        read_alike(arena, random_event(arena, &seed));
        arena_clear(arena);
    }
    arena_destroy(&arena);
    molds_free(&molds);
}
