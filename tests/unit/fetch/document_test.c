/* A response's body as text. */
#include "actors/capability/shell/fetcher/document.h"
#include "proto/base/text.h"
#include "proto/net/libcurl.h"
#include "tests/support/support.h"

static void load_curl(void)
{
    cr_assert(libcurl_open(&(err_t){0}));
}

TestSuite(document, .init = load_curl, .timeout = 60);

/* The document's text, or the error. */
static const char *text_of(const char *type, bytes_t body)
{
    err_t err;
    const char *text =
        document_text(test_arena(), &(document_t){"https://a.test/b/c?d", type, body}, &err);
    return text ? text : arena_strdup(test_arena(), err.text);
}

#define TEXT_OF(type, literal) text_of(type, (bytes_t){literal, sizeof(literal) - 1})
#define HTML(literal) TEXT_OF("text/html", literal)

Test(document, html_keeps_its_structure_and_loses_what_is_not_shown)
{
    ASSERT_TEXT(HTML("<title>T</title><style>p{}</style><script>x</script><!-- c --><h2> A\n b</h2>"
                     "<p>c<b>d</b> &amp; <code>e</code>.<br>f<h3></h3><template>g</template>"),
                "T\n\n## A b\n\ncd & `e`.\nf");
    ASSERT_TEXT(
        HTML("<ol start=9><li><p>a<li>b<ul><li>c<br>d<li></ul><li>e</ol><blockquote>f<br>g"),
        "9. a\n\n10. b\n    - c\n      d\n11. e\n\n> f\n> g");
    ASSERT_TEXT(
        HTML("<li>a<pre><code class='x language-c'>if (a &lt; b)\n\n  <i>```</i>\n</code></pre>b"),
        "- a\n\n  ````c\n  if (a < b)\n\n    ```\n  ````\n\n  b");
    ASSERT_TEXT(HTML("<table><tr><th>a<th>b|c<tr><td><td><p>d<p>e<tr><td colspan=2>f</table>g"),
                "| a | b\\|c |\n| --- | --- |\n| | d e |\n| f | |\n\ng");
    ASSERT_TEXT(HTML("<table><tr><td><h1>a</h1><td><table><tr><td>b</table></table>"),
                "# a\n\n| b |\n| --- |");
}

Test(document, no_number_or_cell_changes_its_meaning)
{
    ASSERT_TEXT(HTML("2<sup>32</sup> x<sub>1</sub> $<del>5</del>4"), "2^(32) x_(1) $~~5~~4");
    ASSERT_TEXT(
        HTML("<table><tr><td rowspan=3>a<td>b<td rowspan=2>c<tr><td>d<tr><tr><td>e</table>"),
        "| a | b | c |\n| --- | --- | --- |\n| (as above) | d | (as above) |\n"
        "| (as above) |\n| e |");
    ASSERT_TEXT(HTML("<button>1</button><button>2</button>"), "1\n2");
    ASSERT_TEXT(HTML("<h1>a<a href=#a>¶</a></h1><pre><code class=language-js>b;</code>"
                     "<code class=language-js>c;</code><button>copy</button></pre>"),
                "# a\n\n```js\nb;\nc;\n```");
}

Test(document, a_page_that_only_leads_elsewhere_says_where)
{
    ASSERT_TEXT(HTML("<meta http-equiv=Refresh content=\"0; URL='e?f=g'\">"),
                "[The page goes on to](https://a.test/b/e?f=g)");
    ASSERT_TEXT(HTML("<frameset><frame src=e><frame><frame src=f>"),
                "[Frame](https://a.test/b/e)\n\n[Frame](https://a.test/b/f)");
}

Test(document, links_are_absolute)
{
    ASSERT_TEXT(HTML("<a href='../e f#g'>1</a> <a href=?h>2</a> <a href=//i.test/>3</a> "
                     "<a href=mailto:j@k>4</a> <a href=#l>5</a> <a href=m></a>"
                     "<img alt=6 src=n.png> <img alt=7 src=data:x>"),
                "[1](https://a.test/e%20f#g) [2](https://a.test/b/c?h) [3](https://i.test/) "
                "[4](mailto:j@k) 5 ![6](https://a.test/b/n.png) 7");
    ASSERT_TEXT(HTML("<a href=c?d#e>1</a> <a href=c?dd#e>2</a>"), "1 [2](https://a.test/b/c?dd#e)");
    ASSERT_TEXT(HTML("<base href=/x/><a href=y><h1>z</h1></a>"), "# [z](https://a.test/x/y)");
}

Test(document, the_charset_is_the_marks_or_the_headers_or_the_metas)
{
    ASSERT_TEXT(TEXT_OF("text/plain; charset=latin1", "\xEF\xBB\xBFé"), "é");
    ASSERT_TEXT(TEXT_OF("text/html", "\xFF\xFE<\0p\0>\0\xE9\0"), "é");
    ASSERT_TEXT(TEXT_OF("Text/HTML;charset=\"ISO-8859-1\"", "<meta charset=koi8-r>\x80\xE9"), "€é");
    ASSERT_TEXT(HTML("<meta charset=Shift_JIS>\x93\xFA\x96\x7B"), "日本");
    ASSERT_TEXT(HTML("<meta http-equiv=Content-Type content='text/html; charset=koi8-r'>\xC4\xC1"),
                "да");
    ASSERT_HAS(TEXT_OF("text/xml", "<?xml version='1.0' encoding='koi8-r'?><a>\xC4\xC1"), "да");
    ASSERT_TEXT(HTML("<meta charset=utf-16>é"), "é");
    ASSERT_TEXT(TEXT_OF("text/plain; charset=nonsense", "caf\xE9"), "café");
    ASSERT_TEXT(TEXT_OF("text/plain", "éé\xFF"), "éé" REPAIRED);
}

Test(document, other_text_passes_and_what_is_binary_is_named)
{
    ASSERT_TEXT(TEXT_OF("application/json", "{\"a\":  \"<p>\"}\n"), "{\"a\":  \"<p>\"}\n");
    ASSERT_TEXT(TEXT_OF("text/plain", "<html>a"), "<html>a");
    ASSERT_TEXT(TEXT_OF(NULL, "\n<!DOCTYPE html><p>a"), "a");
    ASSERT_TEXT(TEXT_OF("application/octet-stream", "# a"), "# a");
    ASSERT_HAS(TEXT_OF("application/pdf", "%PDF-1.7"), "it is application/pdf");
    ASSERT_HAS(TEXT_OF(NULL, "\177ELF\0"), "it is binary");
}

Test(document, depth_needs_no_stack)
{
    buf_t page = {0};
    for (int i = 0; i < 100000; i++)
        buf_puts(&page, "<span>");
    buf_puts(&page, "deep");
    size_t size = page.size;
    ASSERT_TEXT(text_of("text/html", (bytes_t){buf_finish(&page, test_arena()), size}), "deep");
}

Test(document, each_word_of_any_soup_of_tags_is_given_once)
{
    static const char *const tags[] = {"p",   "div",   "h1", "ul", "ol",   "li",       "blockquote",
                                       "pre", "table", "tr", "td", "code", "a href=x", "br"};
    enum { WORD_COUNT = 30 };
    for (uint64_t seed = 1, round = 0; round < 500; round++) {
        buf_t page = {0};
        for (int word = 0; word < WORD_COUNT; word++) {
            for (uint64_t count = test_random(&seed, 4); count; count--)
                buf_printf(&page, "<%s%s>", test_random(&seed, 3) ? "" : "/",
                           tags[test_random(&seed, ARRAY_COUNT(tags))]);
            buf_printf(&page, "w%dw", word);
        }
        const char *text = text_of("text/html", (bytes_t){page.data, page.size});
        for (int word = 0; word < WORD_COUNT; word++)
            cr_assert_eq(test_count(text, FORMAT("w%dw", word)), 1, "%s", page.data);
        buf_free(&page);
    }
}
