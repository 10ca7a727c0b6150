#include "proto/policy/syntax/word.h"

#include "proto/base/text.h"

#include <fnmatch.h>
#include <string.h>

const char *word_source(arena_t *arena, bytes_t script, json_object *node, const char *from)
{
    size_t start = (size_t)json_int(json_get(node, from), "Offset", 0);
    size_t end = (size_t)json_int(json_get(node, "End"), "Offset", 0);
    end = end < script.size ? end : script.size;
    return start < end ? text_repaired(arena, script.data + start, end - start) : "";
}

/* Appends a literal within double quotes. */
static void put_quoted(buf_t *out, const char *at)
{
    for (; *at; at++) {
        at += at[0] == '\\' && at[1] && strchr("$`\"\\", at[1]);
        buf_putc(out, *at);
    }
}

/* Appends a literal outside quotes, in a word that may have a [set] or a {list}. False once one of
 * those has opened, after which nothing more of the word is known. */
static bool put_bare(buf_t *out, const char *at, const char *source)
{
    bool has_set = strchr(source, ']');
    bool has_list = fnmatch("*{*,*}*", source, 0) == 0 || fnmatch("*{*..*}*", source, 0) == 0;
    for (; *at; at++) {
        if ((*at == '[' && has_set) || (*at == '{' && has_list)) {
            buf_puts(out, HOLE);
            return false;
        }
        bool is_wild = *at == '*' || *at == '?';
        at += at[0] == '\\' && at[1];
        buf_add(out, is_wild ? HOLE : at, 1);
    }
    return true;
}

static void put_parts(buf_t *out, json_object *node, const char *source, bool quoted);

/* False if nothing more of the word is known. */
static bool put_part(buf_t *out, json_object *part, const char *source, bool quoted)
{
    const char *type = json_str(part, "Type");
    const char *value = json_str(part, "Value");
    value = value ? value : "";
    if (text_equal(type, "DblQuoted"))
        put_parts(out, part, source, true);
    else if (text_equal(type, "SglQuoted"))
        buf_puts(out, json_flag(part, "Dollar") && strchr(value, '\\') ? HOLE : value);
    else if (!text_equal(type, "Lit"))
        buf_puts(out, HOLE);
    else if (quoted)
        put_quoted(out, value);
    else
        return put_bare(out, value, source);
    return true;
}

static void put_parts(buf_t *out, json_object *node, const char *source, bool quoted)
{
    json_object *parts = json_get(node, "Parts");
    for (size_t i = 0; i < json_count(parts); i++)
        if (!put_part(out, json_at(parts, i), source, quoted))
            return;
}

const char *word_escaped(arena_t *arena, const char *text)
{
    buf_t pattern = {0};
    for (const char *at = text; *at; at++) {
        if (strchr("\\*?[]{},~", *at))
            buf_putc(&pattern, '\\');
        buf_putc(&pattern, *at);
    }
    return buf_finish(&pattern, arena);
}

bool word_is_status(json_object *part)
{
    return json_flag(part, "Short") && text_equal(json_str(json_get(part, "Param"), "Value"), "?");
}

static const char *pattern_of(arena_t *arena, json_object *node)
{
    str_list_t pieces = {0};
    json_object *parts = json_get(node, "Parts");
    if (json_count(parts) == 1 && text_equal(json_str(json_at(parts, 0), "Type"), "ProcSubst"))
        return "/dev/stdin"; /* a pipe, under another name */
    for (size_t i = 0; i < json_count(parts); i++) {
        json_object *part = json_at(parts, i);
        const char *piece = json_str(part, "Value");
        if (!piece || !text_equal(json_str(part, "Type"), "Lit")) {
            buf_t text = {0};
            put_part(&text, part, "", true);
            piece = word_escaped(arena, buf_finish(&text, arena));
        }
        if (!word_is_known(piece) && !word_is_status(part) &&
            !text_equal(json_str(part, "Type"), "DblQuoted"))
            return NULL;
        *LIST_PUSH(arena, &pieces) = piece;
    }
    return str_list_join(&pieces, "", arena);
}

word_t word_read(arena_t *arena, bytes_t script, json_object *node)
{
    const char *source = word_source(arena, script, node, "Pos");
    buf_t text = {0};
    put_parts(&text, node, source, false);
    return (word_t){source, buf_finish(&text, arena), pattern_of(arena, node)};
}

bool word_is_among(const char *names, const char *name)
{
    for (const char *at = names; at && *at; at += strspn(at, " ")) {
        size_t size = strcspn(at, " ");
        if (strncmp(at, name, size) == 0 && !name[size])
            return true;
        at += size;
    }
    return false;
}

bool word_is_known(const char *text)
{
    return !strstr(text, HOLE);
}

const char *words_program(words_t words)
{
    const char *path = words.count ? words.items[0].text : "";
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

words_t words_after(words_t words, size_t count)
{
    return count < words.count ? (words_t){words.items + count, words.count - count} : (words_t){0};
}

static const char *join(arena_t *arena, words_t words, bool sources)
{
    str_list_t all = {0};
    LIST_EACH (word, &words)
        *LIST_PUSH(arena, &all) = sources ? word->source : word->text;
    return str_list_join(&all, " ", arena);
}

const char *words_source(arena_t *arena, words_t words)
{
    return join(arena, words, true);
}

const char *words_text(arena_t *arena, words_t words)
{
    return join(arena, words, false);
}
