#include "actors/capability/files/edit.h"

#include "proto/base/text.h"
#include "store/config/redact.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { LISTED_COUNT_MAX = 10, EXCERPTS_SIZE_MAX = 1500 };

/* A count of places in a text, and the lines of the first few. */
typedef struct {
    size_t count;
    size_t lines[LISTED_COUNT_MAX];
    size_t last_at;
} places_t;

/* Places are added in order. */
static void places_add(places_t *self, const char *text, size_t at)
{
    if (self->count < LISTED_COUNT_MAX) {
        size_t line = self->count ? self->lines[self->count - 1] : 1;
        for (; self->last_at < at; self->last_at++)
            line += text[self->last_at] == '\n';
        self->lines[self->count] = line;
    }
    self->count++;
}

static const char *places_lines(const places_t *self, arena_t *arena)
{
    buf_t out = {0};
    buf_puts(&out, self->count == 1 ? "line" : "lines");
    for (size_t i = 0; i < MIN(self->count, LISTED_COUNT_MAX); i++)
        buf_printf(&out, "%s %zu", i ? "," : "", self->lines[i]);
    if (self->count > LISTED_COUNT_MAX)
        buf_puts(&out, " and on");
    return buf_finish(&out, arena);
}

/* Matches are found in `view`, which may be the content with LF for CRLF. The two are walked
 * together, and what is not replaced is copied from the content. */
typedef struct {
    bytes_t content;
    bytes_t view;
    size_t content_at;
    size_t view_at;
    const char *line_end; /* the newline that ends the line at content_at, once it is known */
    buf_t out;
} splice_t;

static const char *find(bytes_t text, size_t from, bytes_t part)
{
    return memmem(text.data + from, text.size - from, part.data, part.size);
}

static bool is_crlf(bytes_t text, size_t at)
{
    return at + 1 < text.size && text.data[at] == '\r' && text.data[at + 1] == '\n';
}

static bytes_t without_crlf(arena_t *arena, bytes_t text)
{
    if (!memchr(text.data, '\r', text.size))
        return text;
    char *copy = arena_alloc(arena, text.size);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++)
        if (!is_crlf(text, at))
            copy[size++] = text.data[at];
    return (bytes_t){copy, size};
}

static bool is_converted(const splice_t *self)
{
    return self->view.size != self->content.size;
}

/* Moves on to this offset of the view, and gives the content that was passed. */
static bytes_t advance(splice_t *self, size_t view_at)
{
    size_t start = self->content_at;
    for (; self->view_at < view_at; self->view_at++)
        self->content_at += is_converted(self) && is_crlf(self->content, self->content_at) ? 2 : 1;
    return (bytes_t){self->content.data + start, self->content_at - start};
}

static void keep(splice_t *self, size_t view_at)
{
    bytes_t kept = advance(self, view_at);
    buf_add(&self->out, kept.data, kept.size);
}

/* Whether a new line should end in CRLF. It copies the next replaced line's ending, or when those
 * run out the current line's, or else the file's. */
static bool takes_crlf(splice_t *self, bytes_t *replaced)
{
    const char *start = self->content.data;
    const char *here = start + self->content_at;
    const char *end = start + self->content.size;
    const char *newline = memchr(replaced->data, '\n', replaced->size);
    if (newline) {
        *replaced = (bytes_t){newline + 1, (size_t)(here - newline - 1)};
        return newline > start && newline[-1] == '\r';
    }
    if (!self->line_end || self->line_end < here) {
        newline = memchr(here, '\n', (size_t)(end - here));
        self->line_end = newline ? newline : end;
    }
    if (self->line_end == end) /* a last line with no end of its own */
        return self->content.size - self->view.size > 0;
    return self->line_end > start && self->line_end[-1] == '\r';
}

static void put_new(splice_t *self, bytes_t new, bytes_t replaced)
{
    for (size_t at = 0; at < new.size; at++) {
        bool is_bare = new.data[at] == '\n' && !(at && new.data[at - 1] == '\r');
        if (is_bare && is_converted(self) && takes_crlf(self, &replaced))
            buf_putc(&self->out, '\r');
        buf_putc(&self->out, new.data[at]);
    }
}

/* Returns the places that it replaced. What `old` and `new` share at their ends is kept as the file
 * has it, so that lines quoted only to find the place end as they did. */
static places_t replace_all(splice_t *self, const edit_t *edit)
{
    bytes_t old = edit->old;
    bytes_t new = edit->new;
    size_t shared = memchr(new.data, '\r', new.size) ? 0
                    : old.size < new.size            ? old.size
                                                     : new.size;
    size_t head = 0;
    size_t tail = 0;
    while (head < shared && old.data[head] == new.data[head])
        head++;
    while (head + tail < shared && old.data[old.size - 1 - tail] == new.data[new.size - 1 - tail])
        tail++;

    places_t places = {0};
    for (const char *match;
         self->out.size <= edit->size_max && (match = find(self->view, self->view_at, old));) {
        size_t at = (size_t)(match - self->view.data);
        keep(self, at);
        places_add(&places, self->out.data, self->out.size);
        keep(self, at + head);
        put_new(self, (bytes_t){new.data + head, new.size - head - tail},
                advance(self, at + old.size - tail));
        keep(self, at + old.size);
    }
    keep(self, self->view.size);
    return places;
}

/* Where an edit that matches nowhere comes nearest, so that one more try is enough. With white
 * space taken out of both, this finds the longest start or end of `old` that the file has. */

enum {
    LINES_BEFORE = 2,
    LINE_COUNT = 8,
    LINE_SIZE_MAX = 160,
    MATCH_SIZE_MIN = 12,     /* of one that is no accident */
    MOST_OF_OLD_SIZE_MIN = 4 /* the same, if it is most of `old` */
};

typedef struct {
    size_t size;
    size_t at; /* in the file */
} overlap_t;

static bool is_word(bytes_t text, size_t at)
{
    return at < text.size && (isalnum((unsigned char)text.data[at]) || text.data[at] == '_');
}

/* White space is taken out, but for one byte of any that parts two words. */
static bool survives(bytes_t text, size_t at)
{
    if (!isspace((unsigned char)text.data[at]))
        return true;
    if (!at || !is_word(text, at - 1))
        return false;
    while (at < text.size && isspace((unsigned char)text.data[at]))
        at++;
    return is_word(text, at);
}

static bytes_t squeeze(arena_t *arena, bytes_t text)
{
    char *copy = arena_alloc(arena, text.size + 1);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++)
        if (survives(text, at))
            copy[size++] = (char)(isspace((unsigned char)text.data[at]) ? ' ' : text.data[at]);
    return (bytes_t){copy, size};
}

/* The number of the line that has this byte of the squeezed text, or else the last. */
static size_t line_of(bytes_t text, size_t squeezed_at)
{
    size_t line = 1;
    size_t found = 1;
    for (size_t at = 0, passed = 0; at < text.size && passed <= squeezed_at; at++) {
        line += text.data[at] == '\n';
        if (survives(text, at)) {
            found = line;
            passed++;
        }
    }
    return found;
}

/* Where the squeezed file has all of a squeezed text; for a short one, only as whole words. */
static const char *find_whole(bytes_t file, bytes_t wanted)
{
    const char *match = NULL;
    for (size_t at = 0; wanted.size && (match = find(file, at, wanted)); at++) {
        at = (size_t)(match - file.data);
        size_t end = at + wanted.size;
        bool cuts_a_word = (at && is_word(file, at - 1) && is_word(file, at)) ||
                           (is_word(file, end - 1) && is_word(file, end));
        if (wanted.size >= MATCH_SIZE_MIN || !cuts_a_word)
            break;
    }
    return match;
}

/* The text without the number and the tab that read puts before each line. */
static bytes_t without_numbers(arena_t *arena, bytes_t text)
{
    const char *string = arena_copy(arena, text.data, text.size);
    char *copy = arena_alloc(arena, text.size + 1);
    size_t size = 0;
    for (size_t at = 0; at < text.size;) {
        size_t indent = strspn(string + at, " ");
        size_t digits = strspn(string + at + indent, "0123456789");
        if (digits && string[at + indent + digits] == '\t')
            at += indent + digits + 1;
        while (at < text.size && (copy[size++] = string[at++]) != '\n')
            continue;
    }
    return (bytes_t){copy, size};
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

/* Words for the model, with a few numbered lines of the content if some are like `old`. */
static const char *nearest_hint(arena_t *arena, const secrets_t *secrets, bytes_t content,
                                bytes_t old)
{
    if (memmem(old.data, old.size, REPAIRED, strlen(REPAIRED)))
        return "Where read shows \uFFFD, the file may have a byte that is not UTF-8, which cannot "
               "be quoted. Edit the text on either side of it.";
    if (memmem(old.data, old.size, REDACTED, strlen(REDACTED)))
        return "Where read shows " REDACTED ", the file may have a key, which cannot be quoted. "
               "Edit the text on either side of it; to take it out, use write or a command.";
    bytes_t file = squeeze(arena, content);
    bytes_t wanted = squeeze(arena, old);
    const char *cause =
        "It differs only in white space from the text that starts here, so copy from this:";
    const char *match = find_whole(file, wanted);
    bytes_t unnumbered = without_numbers(arena, old);
    if (!match && unnumbered.size < old.size) {
        cause = "Leave out the line numbers and the tab after each. Without them, it starts here:";
        match = find_whole(file, squeeze(arena, unnumbered));
    }
    if (match)
        return ARENA_CONCAT(arena, cause,
                            quote(arena, secrets, content,
                                  line_of(content, (size_t)(match - file.data)), LINE_COUNT));

    overlap_t start = longest(file, wanted, false);
    overlap_t end = longest(file, wanted, true);
    size_t size = MAX(start.size, end.size);
    bool is_most = size >= MOST_OF_OLD_SIZE_MIN && 2 * size > wanted.size && size < wanted.size;
    if (size < MATCH_SIZE_MIN && !is_most)
        return "Read the file again, and quote it exactly.";
    bool by_start = start.size >= end.size;
    size_t line = line_of(content, by_start ? start.at + size : end.at - (end.at > 0));
    return arena_printf(
        arena, "The nearest text differs at line %zu, from line %zu of `old`. The file has:%s",
        line, line_of(old, by_start ? size : wanted.size - size - 1),
        quote(arena, secrets, content, line > LINES_BEFORE ? line - LINES_BEFORE : 1, LINE_COUNT));
}

/* Fails if `old` matches more than once, counting matches that overlap. */
static int check_unique(arena_t *arena, const edit_t *edit, bytes_t view, err_t *err)
{
    places_t places = {0};
    for (const char *match = NULL;
         places.count <= LISTED_COUNT_MAX &&
         (match = find(view, match ? (size_t)(match - view.data) + 1 : 0, edit->old));)
        places_add(&places, view.data, (size_t)(match - view.data));
    if (places.count <= 1)
        return 0;

    /* The matches are alike, so it is the line before each and the one after that tell them apart.
     */
    size_t span = 1;
    for (size_t at = 0; at + 1 < edit->old.size; at++)
        span += edit->old.data[at] == '\n';
    buf_t excerpts = {0};
    for (size_t i = 0; edit->may_quote && i < MIN(places.count, LISTED_COUNT_MAX); i++) {
        size_t line = places.lines[i];
        if (i && line == places.lines[i - 1])
            continue;
        const char *start = quote(arena, edit->secrets, view, MAX(line - 1, 1), line > 1 ? 2 : 1);
        const char *after = quote(arena, edit->secrets, view, line + span, 1);
        if (excerpts.size + strlen(start) + strlen(after) > EXCERPTS_SIZE_MAX)
            break;
        buf_printf(&excerpts, "\n--%s%s%s", start, span > 1 ? "\n…" : "", after);
    }
    return err_set(err,
                   "`old` matches in %zu%s places, at %s. Add neighbouring lines until it matches "
                   "in one, or set `all` to replace every match.%s",
                   places.count, places.count > LISTED_COUNT_MAX ? " or more" : "",
                   places_lines(&places, arena), buf_finish(&excerpts, arena));
}

int edit_apply(arena_t *arena, const edit_t *edit, bytes_t content, edited_t *result, err_t *err)
{
    /* If `old` has a CR and matches as it is, match exactly. Otherwise treat CRLF as LF. */
    edit_t plain = *edit;
    splice_t splice = {.content = content, .view = content};
    bool quotes_cr = memchr(edit->old.data, '\r', edit->old.size);
    if (!quotes_cr || !find(content, 0, edit->old)) {
        splice.view = without_crlf(arena, content);
        plain.old = without_crlf(arena, edit->old);
        plain.new = quotes_cr ? without_crlf(arena, edit->new) : edit->new;
    }
    if (!find(splice.view, 0, plain.old))
        return err_set(err, "`old` is not in the file. %s",
                       nearest_hint(arena, edit->secrets,
                                    edit->may_quote ? splice.view : (bytes_t){"", 0}, plain.old));
    if (!edit->all && check_unique(arena, &plain, splice.view, err) != 0)
        return -1;

    places_t places = replace_all(&splice, &plain);
    result->content = buf_finish_bytes(&splice.out, arena);
    if (result->content.size > edit->size_max)
        return err_set(err, "The file would grow past the limit of %zu MiB.", edit->size_max / MIB);
    result->places = arena_printf(arena, "%zu place%s, at %s", places.count,
                                  places.count == 1 ? "" : "s", places_lines(&places, arena));
    return 0;
}
