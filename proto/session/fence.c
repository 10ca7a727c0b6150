#include "proto/session/fence.h"

#include "proto/base/text.h"

#include <ctype.h>
#include <strings.h>

#define MARK '~'

typedef struct {
    const char *name;
    bool is_reserved; /* it is escaped in all text, and not only inside itself */
} tag_t;

static const tag_t tags[] = {
    {"troupe", true},  {"task_result", true}, {"file", false},
    {"output", false}, {"summary", false},    {"said", false},
    {"entry", false},  {"record", false},     {"earlier", false},
};

typedef struct {
    const tag_t *tag;
    const char *marks; /* where its tildes are, or would go */
    bool is_marked;
} match_t;

static bool names(const tag_t *tag, const char *at, const char *end)
{
    size_t size = strlen(tag->name);
    if ((size_t)(end - at) < size || strncasecmp(at, tag->name, size) != 0)
        return false;
    at += size;
    return at == end || !(isalnum((unsigned char)*at) || (*at && strchr("_-.:@", *at)));
}

/* Finds the next tag. A model would take one in any case and with blanks in it, so these count. But
 * `wc < file` and `mask < ~entry` are code, so before a common word a blank needs a slash. */
static bool find_tag(const char *at, const char *end, match_t *found)
{
    while (at < end && (at = memchr(at, '<', (size_t)(end - at)))) {
        const char *start = ++at;
        while (at < end && (*at == '/' || *at == ' ' || *at == '\t'))
            at++;
        const char *marks = at;
        bool may_be_code = at > start && !memchr(start, '/', (size_t)(at - start));
        while (at < end && *at == MARK)
            at++;
        for (size_t i = 0; i < ARRAY_COUNT(tags); i++) {
            if ((tags[i].is_reserved || !may_be_code) && names(&tags[i], at, end)) {
                *found = (match_t){&tags[i], marks, at > marks};
                return true;
            }
        }
    }
    return false;
}

/* Puts a tilde into each tag that `needs_mark` chooses. */
static const char *mark(arena_t *arena, const char *text,
                        bool (*needs_mark)(const match_t *, const char *), const char *tag)
{
    if (!text)
        return NULL;
    const char *end = text + strlen(text);
    const char *copied = text;
    buf_t out = {0};
    for (match_t match = {.marks = text}; find_tag(match.marks, end, &match);) {
        if (!needs_mark(&match, tag))
            continue;
        buf_add(&out, copied, (size_t)(match.marks - copied));
        buf_putc(&out, MARK);
        copied = match.marks;
    }
    if (copied == text)
        return text;
    buf_puts(&out, copied);
    return buf_finish(&out, arena);
}

static bool is_ambiguous(const match_t *match, const char *tag)
{
    return match->is_marked || match->tag->is_reserved || text_equal(match->tag->name, tag);
}

static bool is_bare(const match_t *match, const char *tag)
{
    (void)tag;
    return !match->is_marked;
}

const char *fence_escape_in(arena_t *arena, const char *tag, const char *text)
{
    return mark(arena, text, is_ambiguous, tag);
}

const char *fence_requote(arena_t *arena, const char *text)
{
    return mark(arena, text, is_bare, NULL);
}

const char *fence_escape(arena_t *arena, const char *text)
{
    return fence_escape_in(arena, NULL, text);
}

bytes_t fence_unescape(arena_t *arena, bytes_t text)
{
    if (!text.size)
        return text;
    const char *end = text.data + text.size;
    const char *copied = text.data;
    buf_t out = {0};
    for (match_t match = {.marks = text.data}; find_tag(match.marks, end, &match);) {
        if (!match.is_marked)
            continue;
        buf_add(&out, copied, (size_t)(match.marks - copied));
        copied = match.marks + 1;
    }
    if (copied == text.data)
        return text;
    buf_add(&out, copied, (size_t)(end - copied));
    return buf_finish_bytes(&out, arena);
}

const char *fence_meant(arena_t *arena, const char *text)
{
    return fence_unescape(arena, (bytes_t){text, strlen(text)}).data;
}
