/* Markdown as a tree: what it shows, what it never does, and what a growing text costs. */
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "tests/support/support.h"
#include "tools/web/transcript/markup.h"

TestSuite(markup, .timeout = 60);

/* The nodes, with ' for ". */
static const char *tree_of(const char *markdown)
{
    buf_t out = {0};
    markup_put(&out, (bytes_t){markdown, strlen(markdown)});
    return text_replace(test_arena(), buf_finish(&out, test_arena()), "\"", "'");
}

static void expect_tree(const char *markdown, const char *tree)
{
    cr_expect_str_eq(tree_of(markdown), tree, "%s gives %s", markdown, tree_of(markdown));
}

static const char *repeated(const char *text, int count)
{
    buf_t out = {0};
    while (count--)
        buf_puts(&out, text);
    return buf_finish(&out, test_arena());
}

Test(markup, has_the_blocks_and_spans_that_models_write)
{
    expect_tree("## Hi\n*a* **b**\n~~c~~ `d`",
                "['h2',{},'Hi'],['p',{},['em',{},'a'],' ',['strong',{},'b'],['br',{}],"
                "['del',{},'c'],' ',['code',{},'d']]");
    expect_tree("3. a\n4. [x] b", "['ol',{'start':'3'},['li',{},'a'],['li',{},'☑ b']]");
    expect_tree("```c\na < b\n```", "['pre',{'data-lang':'c'},['code',{},'a < b\\n']]");
    expect_tree("|a|\n|--:|\n|b|",
                "['table',{},['thead',{},['tr',{},['th',{'align':'right'},'a']]],"
                "['tbody',{},['tr',{},['td',{'align':'right'},'b']]]]");
    expect_tree("&lt; &#233; &#xD800; &#0; &nosuch;", "['p',{},'< é &#xD800; &#0; &nosuch;']");
}

Test(markup, shows_html_as_text)
{
    expect_tree("<script>alert(1)</script>", "['p',{},'<script>alert(1)</script>']");
    expect_tree("a <img src=x onerror=y> <!-- b -->",
                "['p',{},'a <img src=x onerror=y> <!-- b -->']");
}

Test(markup, links_only_to_the_web_and_to_mail_and_shows_any_other_address)
{
    expect_tree("[a](https://b.example/?c&amp;d)",
                "['p',{},['a',{'href':'https://b.example/?c&d'},'a']]");
    expect_tree("see http://b.example",
                "['p',{},'see ',['a',{'href':'http://b.example'},'http://b.example']]");
    expect_tree("[a](javascript:b)", "['p',{},'a (javascript:b)']");
    expect_tree("[a](&#106;avascript:b)", "['p',{},'a (javascript:b)']");
    expect_tree("<data:text/html,b>", "['p',{},'data:text/html,b']");
    expect_tree("[a](//b.example) [c](#/new)", "['p',{},'a (//b.example) c (#/new)']");
    expect_tree("[`a.c`](a.c)", "['p',{},['code',{},'a.c']]");
}

Test(markup, makes_an_image_a_link)
{
    expect_tree("![a](https://b.example/c)", "['p',{},['a',{'href':'https://b.example/c'},'a']]");
    expect_tree("![](http://b.example)",
                "['p',{},['a',{'href':'http://b.example'},'http://b.example']]");
    expect_tree("[![a](http://b.example)](http://c.example)",
                "['p',{},['a',{'href':'http://c.example'},'a']]");
}

Test(markup, bounds_the_depth_and_the_size_of_a_tree_and_keeps_its_text)
{
    const char *deep = tree_of(ARENA_CONCAT(test_arena(), repeated("> ", 5000), "core"));
    cr_assert(strstr(deep, "'core'"));
    cr_assert_lt(strlen(deep), KIB);

    const char *swelling = ARENA_CONCAT(test_arena(), "[a]: http://b.example/", repeated("c", 900),
                                        "\n\n", repeated("[a] ", 1000));
    cr_assert(text_starts(tree_of(swelling), "['pre',{},['code',{},'[a]: http://b.example/ccc"));
}

Test(markup, leaves_as_text_what_would_take_long_to_parse)
{
    static const char *const tangles[] = {"]([\n", "www.a.b_", "http://a.b/ ", "[a](b", "[["};
    for (size_t i = 0; i < ARRAY_COUNT(tangles); i++)
        cr_expect(text_starts(tree_of(repeated(tangles[i], 50000)), "['pre',"), "%s", tangles[i]);
    cr_expect(text_starts(tree_of(repeated("- [a](https://b.example)\n", 5000)), "['ul',"));
}

/* Feeds the text in random pieces, as the page would get it. Gives how many bytes that took. */
static size_t assert_streams(const char *text, uint64_t *seed)
{
    arena_t *arena = arena_new();
    prose_t prose = {0};
    str_list_t nodes = {0};
    size_t sent = 0;
    for (bool is_last = false; !is_last;) {
        const char *rest = text + prose.text.size;
        is_last = !*rest;
        buf_add(&prose.text, rest, strnlen(rest, 1 + test_random(seed, 40)));
        buf_t out = {0};
        buf_putc(&out, '[');
        size_t from = (is_last ? prose_put_last : prose_put_change)(&prose, &out);
        buf_putc(&out, ']');
        json_object *change;
        cr_assert_eq(json_parse(arena, out.data, out.size, &change, &(err_t){0}), 0, "%s",
                     out.data);
        cr_assert_leq(from, nodes.count);
        nodes.count = from;
        for (size_t i = 0; i < json_count(change); i++)
            *LIST_PUSH(arena, &nodes) = json_text(arena, json_at(change, i));
        sent += out.size;
        buf_free(&out);
    }
    cr_assert_str_eq(text_replace(arena, str_list_join(&nodes, ",", arena), "\"", "'"),
                     tree_of(text), "%s", text);
    prose_free(&prose);
    arena_destroy(&arena);
    return sent;
}

Test(markup, gives_the_same_tree_however_a_text_is_split)
{
    static const char *const parts[] = {
        "\n",      "\n\n",        "\n\n", "word ", "- ",  "1. ",  "```",
        "~~~~",    "    ",        "  ",   "> ",    "# ",  "*",    "`",
        "|a|b|\n", "|---|---|\n", "[a]",  "<b>",   "===", "\r\n", "[a]: http://b.example\n"};
    for (uint64_t round = 1; round <= 300; round++) {
        uint64_t seed = round;
        buf_t text = {0};
        for (int i = 0; i < 60; i++)
            buf_puts(&text, parts[test_random(&seed, ARRAY_COUNT(parts))]);
        assert_streams(buf_finish(&text, test_arena()), &seed);
    }
}

Test(markup, sends_a_long_reply_in_a_size_that_is_linear)
{
    const char *text = repeated("## A step\n\nSome words about it.\n\n- one\n- two\n\n"
                                "```sh\nmake\n\nmake test\n```\n\n",
                                500);
    cr_assert_lt(assert_streams(text, &(uint64_t){1}), 12 * strlen(text));
}
