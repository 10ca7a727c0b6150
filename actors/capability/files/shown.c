#include "actors/capability/files/shown.h"

#include "actors/capability/files/regular.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "store/config/redact.h"

#define CUT_NOTE "… [this line has "
#define USE_EDIT "Use edit, and quote only the text on either side of that, or use a command."

bool shown_put_line(buf_t *out, arena_t *arena, const secrets_t *secrets, bytes_t line,
                    size_t size_max)
{
    size_t kept = line.size;
    if (line.size > size_max)
        kept = redact_safe_size(secrets, (bytes_t){line.data, text_floor(line.data, size_max)});
    size_t start = out->size;
    text_repair(out, line.data, kept);
    const char *repaired = buf_text(out) + start;
    const char *masked = redact_keys(arena, secrets, repaired);
    bool has_key = masked != repaired;
    if (has_key) {
        buf_truncate(out, start);
        buf_puts(out, masked);
    }
    if (kept < line.size)
        buf_printf(out, CUT_NOTE "%zu more bytes, which bash can show]", line.size - kept);
    return has_key || kept < line.size;
}

/* Restoring the real bytes. */

typedef enum { END_NONE, END_LF, END_CRLF } line_end_t;

/* A line of the new content. Lines with equal text are chained, and the first has their shared
 * state. */
typedef struct line {
    bytes_t text;
    line_end_t end;
    line_end_t file_end; /* of the file's line that it stands for, if there is one */
    struct line *first;
    struct line *next;

    struct line *last;
    struct line *unmatched; /* the next to stand for a line of the file */
    bytes_t real;           /* the file's line that is shown as this text, if any */
    bool is_ambiguous;      /* lines that differ are shown so */
} line_t;

typedef struct {
    arena_t *arena;
    const original_t *original;
    LIST_OF(line_t) lines;
    map_t *by_text;
    bool has_own_ends; /* the content has a CRLF, so keep its line ends */

    /* These describe the existing file. */
    line_end_t first_end;
    bool has_withheld;
    size_t lost_line; /* the number of a long one that the content does not have */
} restorer_t;

static line_t next_line(bytes_t *rest)
{
    const char *newline = memchr(rest->data, '\n', rest->size);
    size_t size = newline ? (size_t)(newline - rest->data) : rest->size;
    bool has_cr = newline && size && newline[-1] == '\r';
    line_t line = {.text = {rest->data, size - has_cr}};
    if (newline)
        line.end = has_cr ? END_CRLF : END_LF;
    size += newline != NULL;
    *rest = (bytes_t){rest->data + size, rest->size - size};
    return line;
}

/* NULL for bytes that are not text, which no line is shown as. */
static const char *key_of(arena_t *arena, bytes_t text)
{
    return text_is_valid(text.data, text.size) ? arena_copy(arena, text.data, text.size) : NULL;
}

static void index_content(restorer_t *self, bytes_t rest)
{
    while (rest.size)
        *LIST_PUSH(self->arena, &self->lines) = next_line(&rest);
    LIST_EACH (line, &self->lines) {
        const char *key = key_of(self->arena, line->text);
        line->first = key ? map_get(self->by_text, key) : NULL;
        if (line->first)
            line->first->last->next = line;
        else
            line->first = line->unmatched = line;
        if (key && line->first == line)
            map_put(self->by_text, key, line);
        line->first->last = line;
        self->has_own_ends |= line->end == END_CRLF;
    }
}

static void match(line_t *first, const line_t *real)
{
    first->is_ambiguous |= first->real.data && !bytes_equal(first->real, real->text);
    first->real = real->text;
    if (first->unmatched) {
        first->unmatched->file_end = real->end;
        first->unmatched = first->unmatched->next;
    }
}

static void match_file(restorer_t *self, bytes_t rest)
{
    buf_t shown = {0};
    for (size_t number = 1; rest.size; number++) {
        line_t real = next_line(&rest);
        buf_truncate(&shown, 0);
        bool is_withheld = shown_put_line(&shown, self->arena, self->original->secrets, real.text,
                                          SHOWN_LINE_SIZE_MAX);
        line_t *first = map_get(self->by_text, buf_text(&shown));
        /* The model may have the real line from elsewhere. */
        const char *key = !first && is_withheld ? key_of(self->arena, real.text) : NULL;
        if (key)
            first = map_get(self->by_text, key);
        if (first)
            match(first, &real);
        else if (real.text.size > SHOWN_LINE_SIZE_MAX && !self->lost_line)
            self->lost_line = number;
        self->has_withheld |= is_withheld;
        if (number == 1)
            self->first_end = real.end;
    }
    buf_free(&shown);
}

static bool has(const line_t *line, const char *mark)
{
    return memmem(line->text.data, line->text.size, mark, strlen(mark));
}

static int check(const restorer_t *self, err_t *err)
{
    const original_t *original = self->original;
    bool has_withheld = self->has_withheld || original->was_withheld;
    bool has_repaired = !text_is_valid(original->file.data, original->file.size);
    size_t cut_line = 0; /* the number of one that the content has as read cut it */
    LIST_EACH (line, &self->lines) {
        size_t number = (size_t)(line - self->lines.items) + 1;
        if (line->first->is_ambiguous)
            return err_set(err,
                           "Read shows several different lines of it as line %zu of `content`, "
                           "since it masks or repairs a part of them. " USE_EDIT,
                           number);
        if (line->first->real.data)
            continue;
        if (has_withheld && has(line, REDACTED))
            return err_set(err,
                           "Line %zu of `content` would put " REDACTED
                           " where the file has a key, which read masks. " USE_EDIT,
                           number);
        if (has_repaired && has(line, REPAIRED))
            return err_set(err,
                           "Line %zu of `content` would put " REPAIRED
                           " where the file has a byte that is not UTF-8. " USE_EDIT,
                           number);
        cut_line = has(line, CUT_NOTE) ? number : cut_line;
    }
    if (self->lost_line && (cut_line || original->was_withheld))
        return err_set(err,
                       "Its line %zu is longer than read shows, and the rest would be lost. Use "
                       "edit, or to replace all of the file, delete it with a command first.",
                       self->lost_line);
    /* With little room, read cuts shorter lines too. */
    if (cut_line && !memmem(original->file.data, original->file.size, CUT_NOTE, strlen(CUT_NOTE)))
        return err_set(
            err,
            "Line %zu of `content` is one that read cut, and the rest would be lost. Use "
            "edit.",
            cut_line);
    return 0;
}

/* A new line ends as the one before it. */
static void put_lines(const restorer_t *self, buf_t *out)
{
    line_end_t usual = self->first_end;
    LIST_EACH (line, &self->lines) {
        bytes_t text = line->first->real.data ? line->first->real : line->text;
        buf_add(out, text.data, text.size);
        usual = line->file_end ? line->file_end : usual;
        if (line->end)
            buf_puts(out, (self->has_own_ends ? line->end : usual) == END_CRLF ? "\r\n" : "\n");
    }
}

int shown_restore(arena_t *arena, const original_t *original, bytes_t content, bytes_t *restored,
                  err_t *err)
{
    *restored = content;
    if (!original->file.size || !content.size)
        return 0;
    bytes_t file = regular_without_bom(original->file);
    bytes_t lines = regular_without_bom(content);
    restorer_t self = {.arena = arena_new(), .original = original, .by_text = map_new()};
    index_content(&self, lines);
    match_file(&self, file);
    int result = check(&self, err);
    if (result == 0) {
        buf_t out = {0};
        if (file.size < original->file.size || lines.size < content.size)
            buf_puts(&out, "\uFEFF");
        put_lines(&self, &out);
        *restored = buf_finish_bytes(&out, arena);
    }
    map_destroy(&self.by_text, NULL);
    arena_destroy(&self.arena);
    return result;
}
