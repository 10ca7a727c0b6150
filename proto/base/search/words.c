#include "proto/base/search/words.h"

#include "proto/base/text.h"

#include <stdint.h>
#include <sys/param.h>
#include <utf8proc.h>

enum {
    POINT_COUNT_MAX = 32, /* no character decomposes into more than 18 */
    ACCENT_FIRST = 0x300,
    ACCENT_LAST = 0x36f,
    LEAD_SHARE = 5, /* a fifth of an excerpt comes before the words */
};

struct words {
    str_list_t words;   /* folded, the longest first */
    const char *phrase; /* all of them, in the order in which they were typed */
    buf_t folded;       /* the latest text */
};

static char fold_ascii(char byte)
{
    if (byte >= 'A' && byte <= 'Z')
        return (char)(byte - 'A' + 'a');
    return (char)(byte <= ' ' ? ' ' : byte);
}

/* Appends the first character of a text that does not start with ASCII. Gives its size there. */
static size_t fold_character(buf_t *out, const char *text, size_t size)
{
    utf8proc_int32_t point, points[POINT_COUNT_MAX];
    utf8proc_ssize_t used = utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)size, &point);
    if (used < 1) {
        buf_puts(out, REPAIRED);
        return 1;
    }
    utf8proc_ssize_t count = utf8proc_decompose_char(
        point, points, POINT_COUNT_MAX, UTF8PROC_CASEFOLD | UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT,
        &(int){0});
    for (utf8proc_ssize_t i = 0; i < MIN(count, POINT_COUNT_MAX); i++) {
        uint8_t bytes[4];
        if (points[i] < ACCENT_FIRST || points[i] > ACCENT_LAST)
            buf_add(out, bytes, (size_t)utf8proc_encode_char(points[i], bytes));
    }
    return (size_t)used;
}

/* Puts the text, in the form in which words are compared, in `out`. It stops once that has
 * `size_max` bytes, and gives how much of the text it has taken. */
static size_t fold(buf_t *out, bytes_t text, size_t size_max)
{
    buf_truncate(out, 0);
    size_t at = 0;
    while (at < text.size && out->size < size_max) {
        if (out->size + text.size - at >= out->room)
            buf_grow(out, text.size - at);
        char *to = out->data + out->size;
        size_t end = at + MIN(text.size - at, size_max - out->size);
        while (at < end && (uint8_t)text.data[at] < 0x80)
            *to++ = fold_ascii(text.data[at++]);
        *to = '\0';
        out->size = (size_t)(to - out->data);
        if (at < end)
            at += fold_character(out, text.data + at, text.size - at);
    }
    return at;
}

static void words_free(void *object)
{
    buf_free(&((words_t *)object)->folded);
}

words_t *words_new(arena_t *arena, const str_list_t *typed)
{
    words_t *self = arena_adopt(arena, arena_alloc(arena, sizeof *self), words_free);
    const char *all = str_list_join(typed, " ", arena);
    fold(&self->folded, (bytes_t){all, strlen(all)}, SIZE_MAX);
    char *rest = arena_strdup(arena, buf_text(&self->folded));
    for (const char *word; (word = strsep(&rest, " "));)
        if (*word)
            *LIST_PUSH(arena, &self->words) = word;
    self->phrase = str_list_join(&self->words, " ", arena);
    str_list_sort_longest_first(&self->words);
    return self->words.count ? self : NULL;
}

bool words_match(words_t *self, bytes_t text)
{
    fold(&self->folded, text, SIZE_MAX);
    LIST_EACH (word, &self->words)
        if (!strstr(buf_text(&self->folded), *word))
            return false;
    return true;
}

/* The offset in the text of what an excerpt is to show. */
static size_t locate(words_t *self, bytes_t text)
{
    fold(&self->folded, text, SIZE_MAX);
    const char *folded = buf_text(&self->folded);
    const char *found = strstr(folded, self->phrase);
    if (!found)
        found = strstr(folded, self->words.items[0]);
    return found ? fold(&self->folded, text, (size_t)(found - folded)) : 0;
}

char *words_excerpt(words_t *self, arena_t *arena, const char *text, size_t size_max)
{
    size_t size = strlen(text), lead = size_max / LEAD_SHARE;
    size_t at = size > size_max ? locate(self, (bytes_t){text, size}) : 0;
    if (at <= lead + strlen(ELLIPSIS))
        return text_line(arena, text, size_max);
    size_t start = text_floor(text, at - lead);
    size_t word_size = strcspn(text + start, " \t\n");
    if (start + word_size < at)
        start += word_size;
    return ARENA_CONCAT(arena, ELLIPSIS,
                        text_line(arena, text + start, size_max - strlen(ELLIPSIS)));
}
