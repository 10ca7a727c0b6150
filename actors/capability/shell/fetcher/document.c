#include "actors/capability/shell/fetcher/document.h"

#include "actors/capability/shell/fetcher/html.h"
#include "actors/capability/shell/fetcher/markdown.h"
#include "proto/base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <iconv.h>
#include <sys/param.h>

enum { SNIFFED_SIZE = 16 * KIB, TYPE_SIZE_MAX = 100 };

static bool is_like(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Without its parameters; "" for none. */
static const char *media_type(arena_t *arena, const char *type)
{
    return type ? text_repaired(arena, type, MIN(strcspn(type, ";, \t"), TYPE_SIZE_MAX)) : "";
}

bool document_is_binary(arena_t *arena, const char *type)
{
    return is_like("@(@(audio|video|font)/*|image/!(png|jp?(e)g|gif|webp|svg+xml)|"
                   "application/?(x-)@(pdf|zip|gzip|tar|xz|bzip2|zstd|wasm))",
                   media_type(arena, type));
}

/* Charsets. */

/* What follows `name=` in a text, which may be NULL; or NULL. */
static const char *parameter_of(arena_t *arena, const char *text, const char *name)
{
    const char *at = text ? strcasestr(text, name) : NULL;
    if (!at)
        return NULL;
    at += strlen(name);
    at += strspn(at, " \t=\"'");
    return arena_copy(arena, at, strcspn(at, " \t;,\"'"));
}

/* iconv's name for a label of the web, where some stand for a larger charset. NULL if it has none.
 */
static const char *charset_named(const char *label)
{
    static const char *const meanings[][2] = {
        {"@(?(us-)ascii|iso?([-_])8859?([-_])1|l?(atin)1)", "WINDOWS-1252"},
        {"@(iso?([-_])8859?([-_])9|l?(atin)5)", "WINDOWS-1254"},
        {"iso-8859-8-i", "ISO-8859-8"},
        {"@(gb2312|?(x-)gbk)", "GB18030"},
        {"@(shift[-_]jis|?(x-)sjis)", "CP932"},
        {"@(euc-kr|ks_c_5601-1987|windows-949)", "CP949"},
        {"utf-16", "UTF-16LE"},
    };
    if (!label || strlen(label) > TYPE_SIZE_MAX || !is_like("+([a-z0-9_.:-])", label))
        return NULL;
    for (size_t i = 0; i < ARRAY_COUNT(meanings); i++)
        if (is_like(meanings[i][0], label))
            return meanings[i][1];
    return label;
}

/* Takes a byte order mark off the body, and gives its charset; or NULL. */
static const char *take_mark(bytes_t *body)
{
    static const char *const marks[][2] = {
        {"\xEF\xBB\xBF", "UTF-8"}, {"\xFF\xFE", "UTF-16LE"}, {"\xFE\xFF", "UTF-16BE"}};
    for (size_t i = 0; i < ARRAY_COUNT(marks); i++) {
        size_t size = strlen(marks[i][0]);
        if (body->size >= size && memcmp(body->data, marks[i][0], size) == 0) {
            *body = (bytes_t){body->data + size, body->size - size};
            return marks[i][1];
        }
    }
    return NULL;
}

static const char *charset_of_meta(arena_t *arena, bytes_t start)
{
    const GumboNode *root = html_parse(arena, start, &(err_t){0});
    for (html_walk_t walk = {.root = root}; root && html_step(&walk);) {
        if (html_tag(walk.node) != GUMBO_TAG_META)
            continue;
        const char *label = html_attribute(walk.node, "charset");
        const char *header = html_attribute(walk.node, "http-equiv");
        if (!label && header && strcasecmp(header, "content-type") == 0)
            label = parameter_of(arena, html_attribute(walk.node, "content"), "charset");
        if (label)
            return label;
    }
    return NULL;
}

/* What an XML declaration or a <meta> near the start says. A page that could be read this way is
 * not in UTF-16. */
static const char *declared_charset(arena_t *arena, bytes_t start, bool is_html)
{
    char *first_tag = arena_copy(arena, start.data, start.size);
    *strchrnul(first_tag, '>') = '\0';
    const char *label = is_html ? charset_of_meta(arena, start) : NULL;
    if (!label && text_starts(first_tag, "<?xml"))
        label = parameter_of(arena, first_tag, "encoding");
    return label && is_like("utf-16*", label) ? "UTF-8" : label;
}

/* In UTF-8, with REPAIRED for each byte that the charset lacks. False if it is no known charset. */
static bool decode(arena_t *arena, const char *label, bytes_t *body)
{
    const char *charset = charset_named(label);
    iconv_t converter = charset ? iconv_open("UTF-8", charset) : NULL;
    if (!charset || (intptr_t)converter == -1)
        return false;
    buf_t out = {0};
    char *in = (char *)body->data;
    for (size_t left = body->size; left;) {
        char block[4 * KIB], *end = block;
        size_t room = sizeof block;
        bool is_stuck = iconv(converter, &in, &left, &end, &room) == (size_t)-1 && errno != E2BIG;
        buf_add(&out, block, (size_t)(end - block));
        if (is_stuck && left) {
            buf_puts(&out, REPAIRED);
            in++, left--;
        }
    }
    /* Some charsets hold a letter back, in case an accent follows. */
    char last[16], *end = last;
    iconv(converter, NULL, NULL, &end, &(size_t){sizeof last});
    buf_add(&out, last, (size_t)(end - last));
    iconv_close(converter);
    body->size = out.size;
    body->data = buf_finish(&out, arena);
    return true;
}

/* Whether most of what is not ASCII is sound UTF-8, as it never is in another charset. */
static bool seems_utf8(arena_t *arena, bytes_t body)
{
    size_t high_count = 0;
    for (size_t i = 0; i < body.size; i++)
        high_count += (unsigned char)body.data[i] >> 7;
    size_t growth = strlen(text_repaired(arena, body.data, body.size)) - body.size;
    return growth / (strlen(REPAIRED) - 1) <= high_count / 2;
}

static bytes_t start_of(bytes_t body)
{
    return (bytes_t){body.data, MIN(body.size, SNIFFED_SIZE)};
}

static bool seems_html(arena_t *arena, bytes_t body)
{
    const char *start = arena_copy(arena, body.data, start_of(body).size);
    return is_like("<@(!doctype html|html|head|body)[> \t\r\n]*",
                   arena_printf(arena, "%.20s", start + strspn(start, " \t\r\n")));
}

const char *document_text(arena_t *arena, const document_t *self, err_t *err)
{
    const char *type = media_type(arena, self->type);
    bytes_t body = self->body;
    const char *marked = take_mark(&body);
    bool is_html =
        is_like("@(text/html|application/xhtml+xml)", type) || (!*type && seems_html(arena, body));
    bool is_decoded = decode(arena, marked, &body) ||
                      decode(arena, parameter_of(arena, self->type, "charset"), &body) ||
                      decode(arena, declared_charset(arena, start_of(body), is_html), &body);
    if (document_is_binary(arena, self->type) ||
        (!is_html && memchr(body.data, '\0', start_of(body).size))) {
        err_set(err, "it is %s, which is not text; download it with a command",
                *type ? type : "binary");
        return NULL;
    }
    if (!is_decoded && !seems_utf8(arena, body))
        decode(arena, "WINDOWS-1252", &body);
    if (!is_html)
        return text_repaired(arena, body.data, body.size);
    const GumboNode *root = html_parse(arena, body, err);
    return root ? markdown_of_html(arena, root, self->url, err) : NULL;
}
