/* With white space taken out of both, it finds the longest start or end of `old` that the file has.
 * Where that stops is where the two differ. */
#include "actors/capability/files/nearest.h"

#include "proto/base/text.h"
#include "store/config/redact.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { LINES_BEFORE = 2, LINE_COUNT = 8, LINE_SIZE_MAX = 160, CONVINCING_SIZE = 12 };

typedef struct {
    size_t size;
    size_t at; /* in the file */
} overlap_t;

static bytes_t squeeze(arena_t *arena, bytes_t text)
{
    char *copy = arena_alloc(arena, text.size + 1);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++)
        if (!isspace((unsigned char)text.data[at]))
            copy[size++] = text.data[at];
    return (bytes_t){copy, size};
}

/* The number of the line that has this byte of the squeezed text, or else the last. */
static size_t line_of(bytes_t text, size_t squeezed_at)
{
    size_t line = 1;
    size_t found = 1;
    for (size_t at = 0, passed = 0; at < text.size && passed <= squeezed_at; at++) {
        line += text.data[at] == '\n';
        if (!isspace((unsigned char)text.data[at])) {
            found = line;
            passed++;
        }
    }
    return found;
}

static overlap_t longest(bytes_t file, bytes_t old, bool from_end)
{
    overlap_t best = {0};
    for (size_t most = old.size; best.size < most;) {
        size_t size = (best.size + most + 1) / 2;
        const char *part = from_end ? old.data + old.size - size : old.data;
        const char *match = memmem(file.data, file.size, part, size);
        if (match)
            best = (overlap_t){size, (size_t)(match - file.data)};
        else
            most = size - 1;
    }
    return best;
}

static const char *quote(arena_t *arena, const secrets_t *secrets, bytes_t text, size_t first,
                         size_t count)
{
    buf_t out = {0};
    const char *end = text.data + text.size;
    size_t line = 1;
    for (const char *at = text.data; at < end && line < first + count; line++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t size = (size_t)((newline ? newline : end) - at);
        if (line >= first) {
            bytes_t kept = {at, size};
            if (size > LINE_SIZE_MAX)
                kept.size = redact_safe_size(secrets, (bytes_t){at, text_floor(at, LINE_SIZE_MAX)});
            buf_printf(&out, "\n%zu\t%s%s", line, redact_bytes(arena, secrets, kept),
                       kept.size < size ? "…" : "");
        }
        at = newline ? newline + 1 : end;
    }
    return buf_finish(&out, arena);
}

const char *nearest_hint(arena_t *arena, const secrets_t *secrets, bytes_t content, bytes_t old)
{
    if (memmem(old.data, old.size, REPAIRED, strlen(REPAIRED)))
        return "Where read shows \uFFFD, the file may have a byte that is not UTF-8, which cannot "
               "be quoted. Edit the text on either side of it.";
    if (memmem(old.data, old.size, REDACTED, strlen(REDACTED)))
        return "Where read shows " REDACTED ", the file may have a key, which cannot be quoted. "
               "Edit the text on either side of it; to take it out, use write or a command.";
    bytes_t file = squeeze(arena, content);
    bytes_t wanted = squeeze(arena, old);
    overlap_t start = longest(file, wanted, false);
    if (start.size && start.size == wanted.size)
        return arena_printf(arena, "It differs only in white space from the start of this:%s",
                            quote(arena, secrets, content, line_of(content, start.at), LINE_COUNT));

    overlap_t end = longest(file, wanted, true);
    size_t size = MAX(start.size, end.size);
    if (size < CONVINCING_SIZE && 2 * size <= wanted.size)
        return "Read the file again, and quote it exactly.";
    bool by_start = start.size >= end.size;
    size_t line = line_of(content, by_start ? start.at + size : end.at - (end.at > 0));
    return arena_printf(
        arena, "The nearest text differs at line %zu, from line %zu of `old`. The file has:%s",
        line, line_of(old, by_start ? size : wanted.size - size - 1),
        quote(arena, secrets, content, line > LINES_BEFORE ? line - LINES_BEFORE : 1, LINE_COUNT));
}
