#include "actors/capability/files/edit.h"

#include "actors/capability/files/nearest.h"

#include <string.h>

enum { LISTED_COUNT_MAX = 10 };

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

/* How the next line of what is replaced ended; past those, the line here, or else the last. */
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

/* Returns how many places it replaced. What `old` and `new` share at their ends is kept as the file
 * has it, so that lines quoted only to find the place end as they did. */
static long replace_all(splice_t *self, const edit_t *edit)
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

    long count = 0;
    for (const char *match;
         self->out.size <= edit->size_max && (match = find(self->view, self->view_at, old));
         count++) {
        size_t at = (size_t)(match - self->view.data);
        keep(self, at + head);
        put_new(self, (bytes_t){new.data + head, new.size - head - tail},
                advance(self, at + old.size - tail));
        keep(self, at + old.size);
    }
    keep(self, self->view.size);
    return count;
}

/* Fails if there is more than one match, be it one that overlaps another. */
static int check_unique(arena_t *arena, bytes_t view, bytes_t old, err_t *err)
{
    buf_t lines = {0};
    size_t count = 0;
    size_t line = 1;
    size_t at = 0;
    for (const char *match; (match = find(view, at + (count > 0), old));) {
        if (++count > LISTED_COUNT_MAX)
            break;
        for (; view.data + at < match; at++)
            line += view.data[at] == '\n';
        buf_printf(&lines, "%s%zu", count > 1 ? ", " : "", line);
    }
    const char *listed = buf_finish(&lines, arena);
    if (count <= 1)
        return 0;
    return err_set(err,
                   "`old` matches in %zu%s places, at lines %s. Add neighbouring lines until it "
                   "matches in one, or set `all` to replace every match.",
                   count, count > LISTED_COUNT_MAX ? " or more" : "", listed);
}

long edit_apply(arena_t *arena, const edit_t *edit, bytes_t content, bytes_t *result, err_t *err)
{
    /* Whoever quotes a carriage return, and rightly, means every byte. */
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
    if (!edit->all && check_unique(arena, splice.view, plain.old, err) != 0)
        return -1;

    long count = replace_all(&splice, &plain);
    result->size = splice.out.size;
    result->data = buf_finish(&splice.out, arena);
    if (result->size > edit->size_max)
        return err_set(err, "The file would grow past the limit of %zu MiB.", edit->size_max / MIB);
    return count;
}
