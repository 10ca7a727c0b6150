#include "proto/base/text.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

#define SPACES " \t\n\v\f\r"
#define WORD_BREAKS "-_. <>"

enum { SECRET_SIZE_MIN = 12, PASSWORD_SIZE_MIN = 6, WORD_SIZE_MAX = 14, FILLER_RUN_SIZE = 4 };

bool text_equal(const char *one, const char *other)
{
    return one && other ? strcmp(one, other) == 0 : one == other;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    size_t size = strlen(text);
    size_t suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

bool text_is_blank(const char *text)
{
    return !text || !text[strspn(text, SPACES)];
}

/* The size of the character at `data`, or 0 if none starts there. */
static size_t decode(const char *data, size_t size, int32_t *point)
{
    utf8proc_ssize_t used =
        utf8proc_iterate((const utf8proc_uint8_t *)data, (utf8proc_ssize_t)size, point);
    return used > 0 && *point ? (size_t)used : 0;
}

/* The size of the leading bytes from 1 to 127, checked eight at a time and rounded down to that. */
static size_t ascii_size(const char *data, size_t size)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX, high_bits = ones << 7;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, data + at, sizeof word);
        if ((word | (word - ones)) & high_bits)
            break;
    }
    return at;
}

static size_t valid_size(const char *data, size_t size)
{
    size_t at = 0;
    while (at < size && (at += ascii_size(data + at, size - at)) < size) {
        int32_t point = 0;
        size_t used = (signed char)data[at] > 0 ? 1 : decode(data + at, size - at, &point);
        if (!used)
            break;
        at += used;
    }
    return at;
}

bool text_is_valid(const char *data, size_t size)
{
    return valid_size(data, size) == size;
}

void text_repair(buf_t *out, const char *data, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        size_t valid = valid_size(data + at, size - at);
        buf_add(out, data + at, valid);
        at += valid;
        if (at < size)
            buf_puts(out, REPAIRED);
    }
}

char *text_repaired(arena_t *arena, const char *data, size_t size)
{
    buf_t out = {0};
    text_repair(&out, data, size);
    return buf_finish(&out, arena);
}

/* Overrides of direction count too: they can make a command read as another. */
static bool is_control(int32_t point)
{
    if (point == '\n' || point == '\t')
        return false;
    return utf8proc_category(point) == UTF8PROC_CATEGORY_CC ||
           (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

void text_escape(buf_t *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        int32_t point = 0;
        size_t used = decode(text, (size_t)(end - text), &point);
        if (used && !is_control(point))
            buf_add(out, text, used);
        else if (used > 1)
            buf_printf(out, "\\u%04x", (unsigned)point);
        else if (!text_starts(text, "\r\n"))
            buf_printf(out, "\\x%02x", (unsigned char)*text);
        text += used ? used : 1;
    }
}

char *text_escaped(arena_t *arena, const char *text)
{
    buf_t out = {0};
    text_escape(&out, text);
    return buf_finish(&out, arena);
}

size_t text_floor(const char *text, size_t at)
{
    for (int back = 0; back < 3 && at > 0 && (text[at] & 0xc0) == 0x80; back++)
        at--;
    return at;
}

static size_t measure(const char *text, size_t columns_max, size_t *columns)
{
    size_t size = 0;
    for (*columns = 0; text[size];) {
        int32_t point = 0;
        utf8proc_ssize_t used = utf8proc_iterate((const utf8proc_uint8_t *)text + size, -1, &point);
        size_t width = (size_t)utf8proc_charwidth(point);
        if (used <= 0 || *columns + width > columns_max)
            break;
        *columns += width;
        size += (size_t)used;
    }
    return size;
}

size_t text_width(const char *text)
{
    size_t columns = 0;
    measure(text, SIZE_MAX, &columns);
    return columns;
}

size_t text_fit(const char *text, size_t columns_max)
{
    return measure(text, columns_max, &(size_t){0});
}

char *text_line(arena_t *arena, const char *text, size_t size_max)
{
    assert(size_max > strlen(ELLIPSIS));
    buf_t line = {0};
    for (text += strspn(text, SPACES); *text && line.size <= size_max;) {
        size_t word = strcspn(text, SPACES);
        if (line.size)
            buf_putc(&line, ' ');
        buf_add(&line, text, word > size_max ? size_max + 1 : word);
        text += word + strspn(text + word, SPACES);
    }
    if (line.size > size_max) {
        buf_truncate(&line, text_floor(line.data, size_max - strlen(ELLIPSIS)));
        buf_puts(&line, ELLIPSIS);
    }
    return buf_finish(&line, arena);
}

const char *text_excerpt(arena_t *arena, const char *text, size_t size_max, const char *why)
{
    size_t size = strlen(text);
    size_t line_size = sizeof "\n[… 9999999999 bytes are left out …]\n" + strlen(why);
    if (size <= size_max || size <= line_size)
        return text;
    size_t third = size_max > line_size ? (size_max - line_size) / 3 : 0;
    size_t head_size = text_floor(text, 2 * third);
    size_t tail = text_floor(text, size - third);
    return arena_printf(arena, "%.*s\n[… %zu bytes are left out %s …]\n%s", (int)head_size, text,
                        tail - head_size, why, text + tail);
}

char *text_replace(arena_t *arena, const char *text, const char *old, const char *new)
{
    assert(*old);
    buf_t out = {0};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
        buf_add(&out, text, (size_t)(found - text));
        buf_puts(&out, new);
    }
    buf_puts(&out, text);
    return buf_finish(&out, arena);
}

bool text_has_stand_in(const char *text)
{
    return strstr(text, REDACTED) || strstr(text, REPAIRED);
}

/* Whether it is one character repeated, or a word that marks a value as a placeholder. */
static bool is_filler(const char *word, size_t size)
{
    static const char *const fillers[] = {"no",       "not",      "none", "empty",   "unused",
                                          "ignored",  "anything", "your", "example", "placeholder",
                                          "changeme", "dummy",    "fake", "nokey"};
    for (size_t i = 0; i < ARRAY_COUNT(fillers); i++)
        if (strlen(fillers[i]) == size && strncasecmp(word, fillers[i], size) == 0)
            return true;
    return size >= FILLER_RUN_SIZE && memcmp(word, word + 1, size - 1) == 0;
}

/* Whether it is a short run of letters, all of one case after the first. A random key is not. */
static bool is_plain_word(const char *word, size_t size)
{
    size_t small = 0;
    size_t capital = 0;
    for (size_t at = 0; at < size; at++) {
        small += islower((unsigned char)word[at]) || (!at && isupper((unsigned char)*word));
        capital += isupper((unsigned char)word[at]) != 0;
    }
    return size <= WORD_SIZE_MAX && (small == size || capital == size);
}

bool text_is_secret(const char *value)
{
    if (!value || strlen(value) < SECRET_SIZE_MIN)
        return false;
    bool has_filler = false;
    for (size_t size; *value; value += size + strspn(value + size, WORD_BREAKS)) {
        size = strcspn(value, WORD_BREAKS);
        if (is_filler(value, size))
            has_filler = true;
        else if (!is_plain_word(value, size))
            return true;
    }
    return !has_filler;
}

bool text_may_be_secret(const char *value)
{
    if (!value || strlen(value) < PASSWORD_SIZE_MIN)
        return false;
    bool has_letter = false, has_other = false;
    for (const char *at = value; *at; at++) {
        bool is_letter = isalpha((unsigned char)*at);
        has_letter |= is_letter;
        has_other |= !is_letter && !strchr(WORD_BREAKS, *at);
    }
    return (has_letter && has_other) || text_is_secret(value);
}

const char *text_redact(arena_t *arena, const char *text, const char *secret)
{
    bool found = secret && strstr(text, secret) && text_is_secret(secret);
    return found ? text_replace(arena, text, secret, REDACTED) : text;
}
