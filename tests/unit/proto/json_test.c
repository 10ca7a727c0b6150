#include "proto/base/json.h"
#include "proto/base/text.h"
#include "tests/support/pluck.h"
#include "tests/support/support.h"

TestSuite(json, .timeout = 60);

typedef int parse_fn(arena_t *, const char *, size_t, json_object **, err_t *);

/* The value written out again, or the error. */
static const char *through(parse_fn *parse, const char *text)
{
    json_object *value = NULL;
    err_t err;
    return parse(test_arena(), text, strlen(text), &value, &err) == 0
               ? json_text(test_arena(), value)
               : arena_strdup(test_arena(), err.text);
}

Test(json, every_surrogate_pair_survives_and_an_escaped_backslash_starts_none)
{
    cr_assert_str_eq(through(json_parse, "\"\\ud876\\udc00\\ud83d\\ude42\""), "\"\U0002D800🙂\"");
    cr_assert_str_eq(through(json_parse, "\"\\\\ud83d\\\\ude42\""), "\"\\\\ud83d\\\\ude42\"");
    cr_assert_str_eq(through(json_parse, "\"\\ud83d!\""), "\"\uFFFD!\"");
}

Test(json, what_is_written_is_json_on_one_line_whatever_was_let_in)
{
    cr_assert_str_eq(through(json_parse, "[NaN, 0.1, 12, null, \"\u2028\u2029\\u0000\377\"]"),
                     "[null,0.1,12,null,\"\\u2028\\u2029\\u0000\uFFFD\"]");
}

Test(json, a_mistake_is_named_with_its_line)
{
    ASSERT_HAS(through(json_parse, "{\n\n\"a\": ?}"), "line 3");
    ASSERT_HAS(through(json_parse, "{} junk"), "line 1");
    ASSERT_HAS(through(json_parse_loose, "{}\n{}"), "line 2");
    ASSERT_HAS(through(json_parse, "{\"a\":"), "line 1");
}

Test(json, a_file_may_have_a_bom_comments_and_trailing_commas)
{
    cr_assert_str_eq(through(json_parse_loose, "\uFEFF{ /* a */\r\n\"a\": [1,], } // end"),
                     "{\"a\":[1]}");
}

Test(json, what_only_a_file_may_have_is_refused_elsewhere_with_its_line)
{
    static const char *const values[] = {"[1, ]", "{\"a\":1,}", "1/**/", "/**/1", "// a\n1",
                                         "'a'",   "{'a':1}",    "True",  "NULL",  "nan",
                                         "01",    "-01",        "1e",    "1.5e+"};
    for (size_t i = 0; i < ARRAY_COUNT(values); i++) {
        const char *text = ARENA_CONCAT(test_arena(), "[\"\\\\\",\n", values[i], "]");
        ASSERT_LACKS(through(json_parse_loose, text), "line");
        ASSERT_TEXT(through(json_parse, text), "line 2: unexpected character");
    }
}

Test(json, every_version_of_json_c_takes_the_same_strings_and_numbers)
{
    ASSERT_TEXT(through(json_parse, "{\"é\": \"日本 /* ',] \\\" \t\n\"}"),
                "{\"é\":\"日本 /* ',] \\\" \\t\\n\"}");
    ASSERT_TEXT(through(json_parse, "[0, -0.5, 10 ,1E2,\r\ntrue, false, -Infinity]"),
                "[0,-0.5,10,100,true,false,null]");
    /* The bounds of 64 bits as JavaScript prints them, which many tools' schemas have. */
    ASSERT_LACKS(through(json_parse, "[-9223372036854776000, 18446744073709552000]"), "line");
}

Test(json, nesting_works_up_to_its_limit_and_is_refused_past_it)
{
    for (int depth = JSON_DEPTH_MAX; depth <= JSON_DEPTH_MAX + 1; depth++) {
        buf_t text = {0};
        for (int i = 0; i <= 2 * depth; i++)
            buf_putc(&text, (char)(i < depth ? '[' : i == depth ? '1' : ']'));
        ASSERT_HAS(through(json_parse, text.data),
                   depth == JSON_DEPTH_MAX ? text.data : "limit of 256");
        buf_free(&text);
    }
}

Test(json, a_number_keeps_its_value)
{
    const char *numbers = "[0.1,0.30000000000000004,1.7976931348623157e+308,9007199254740993]";
    ASSERT_TEXT(through(json_parse, numbers), numbers);
}

static const char *array_of(const char *item, size_t count)
{
    buf_t text = {0};
    for (size_t i = 0; i < count; i++) {
        buf_putc(&text, i ? ',' : '[');
        buf_puts(&text, item);
    }
    buf_putc(&text, ']');
    return buf_finish(&text, test_arena());
}

Test(json, too_many_values_are_refused_but_what_is_inside_strings_is_no_value)
{
    ASSERT_HAS(through(json_parse, array_of("{}", JSON_OBJECT_COUNT_MAX + 1)), "250000 objects");
    ASSERT_HAS(through(json_parse_loose, array_of("0", JSON_VALUE_COUNT_MAX + 1)), "limit");
    ASSERT_HAS(through(json_parse, array_of("{'\"':0}", JSON_OBJECT_COUNT_MAX + 1)), "limit");
    ASSERT_LACKS(through(json_parse, array_of("\"{\\\"{\\\\\"", JSON_OBJECT_COUNT_MAX + 1)),
                 "limit");
}

Test(json, any_text_comes_back_from_its_string)
{
    uint64_t seed = 3;
    for (int round = 0; round < 3000; round++) {
        char raw[16];
        for (size_t i = 0; i < sizeof raw; i++)
            raw[i] = (char)(test_random(&seed, 2) ? (uint64_t) "\\u\"d8'%"[test_random(&seed, 7)]
                                                  : test_random(&seed, 256));
        const char *text = text_repaired(test_arena(), raw, sizeof raw);
        buf_t out = {0};
        json_format(&out, "{'text':%s}", text);
        cr_assert_str_eq(json_str(json_parse_object(test_arena(), out.data), "text"), text,
                         "round %d", round);
        buf_free(&out);
    }
}

Test(json, a_template_may_leave_out_a_member_that_has_no_value)
{
    static const char template[] = "{'a':%S,'b':%O,'c':%S}";
    json_object *empty = json_parse_object(test_arena(), "{}");
    ASSERT_TEXT(test_json(template, "1", empty, ""), "{\"a\":\"1\",\"b\":{},\"c\":\"\"}");
    ASSERT_TEXT(test_json(template, "1", NULL, "3"), "{\"a\":\"1\",\"c\":\"3\"}");
    ASSERT_TEXT(test_json(template, NULL, empty, NULL), "{\"b\":{}}");
    ASSERT_TEXT(test_json(template, NULL, NULL, NULL), "{}");
}

Test(json, a_repeated_key_is_found_whatever_lies_between)
{
    static const char *const keys[] = {"\"a\"", "'a'",    "\"\\u0061\"",
                                       "\"b\"", "\"}:\"", "\"\\\"\""};
    static const char *const gaps[] = {"", " ", "/* \"a\": { */", "// 'b': }\n", "/*/ 'a': } */"};
    static const char *const values[] = {"1", "\"a\"", "{\"a\": {\"b\": \"{\"}}",
                                         "[{\"a\": 1}, {}]"};
    arena_t *arena = test_arena();
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        const char *text = "{";
        size_t count = test_random(&seed, 6);
        for (size_t i = 0; i < count; i++)
            text = ARENA_CONCAT(arena, text, keys[test_random(&seed, ARRAY_COUNT(keys))],
                                gaps[test_random(&seed, ARRAY_COUNT(gaps))], ":",
                                values[test_random(&seed, ARRAY_COUNT(values))], ",");
        text = ARENA_CONCAT(arena, text, "}");
        json_object *value;
        cr_assert_eq(json_parse_loose(arena, text, strlen(text), &value, &(err_t){0}), 0);
        cr_assert_eq(json_repeated_keys(arena, text).count,
                     count - (size_t)json_object_object_length(value), "%s", text);
    }
}
