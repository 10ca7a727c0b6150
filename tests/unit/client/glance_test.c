#include "tests/support/support.h"
#include "tools/client/format.h"
#include "tools/client/review/glance.h"

TestSuite(glance, .timeout = 60);

static const char *glance_of(const char *output, bool has_failed)
{
    str_list_t lines = format_lines(test_arena(), output);
    glance_t glance = glance_at(test_arena(), &lines, 2, has_failed);
    buf_t text = {0};
    LIST_EACH (line, &glance) {
        if (line->skipped)
            buf_printf(&text, "(%zu)|", line->skipped);
        buf_printf(&text, "%s|", line->text);
    }
    return buf_finish(&text, test_arena());
}

Test(glance, a_success_shows_its_end)
{
    ASSERT_TEXT(glance_of("error: a\nb\nc\nd\n", false), "(2)|c|d|");
    ASSERT_TEXT(glance_of("a\nb\nc\n", false), "a|b|c|");
    ASSERT_TEXT(glance_of("", true), "");
}

Test(glance, a_failure_shows_its_error_or_else_its_start)
{
    ASSERT_TEXT(glance_of("cc -Werror\nok error path\na.c:3: error: x\n  ^\n1\n2\n3\n4\n", true),
                "(2)|a.c:3: error: x|  ^|(2)|3|4|");
    ASSERT_TEXT(glance_of("1\n2\ncannot open a\n3\n4\n5\n6\n7\n", true),
                "(2)|cannot open a|3|(2)|6|7|");
    ASSERT_TEXT(glance_of("1\n2\n3\n4\n5\n6\n7\n", true), "1|2|3|(2)|6|7|");
}
