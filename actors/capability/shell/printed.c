#include "actors/capability/shell/printed.h"

#include "actors/capability/lib/keepers/keeper.h"
#include "actors/keeper/spill.h"
#include "proto/base/text.h"
#include "proto/os/clip.h"
#include "store/config/redact.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    BLOCK_SIZE = 64 * KIB,
    NOTE_SIZE_MAX = 64,
    /* This much more is read than is kept, so that no cut falls inside a key. */
    MARGIN_SIZE = 4 * KIB,
    /* Fewer bytes of a key give nothing away, and may well be the end of an ordinary word. */
    KEY_START_SIZE_MIN = 8,
    WINDOW_GROWTH = 4,
};

/* How much later a byte that follows the keeper's note was printed than its offset says. */
static int64_t dropped_size(bytes_t after_head)
{
    const char *note = memchr(after_head.data, '\n', after_head.size);
    note = note ? strstr(note, "\n[") : NULL;
    if (!note)
        return 0;
    char *rest;
    int64_t count = strtoll(note + 2, &rest, 10);
    if (!text_starts(rest, SPILL_NOTE_END))
        return 0;
    return MAX(MIN(count, INT64_MAX / 2) - (rest - note) - (int64_t)strlen(SPILL_NOTE_END), 0);
}

printed_t printed_after(arena_t *arena, const char *path, int64_t position)
{
    excerpt_t note = keeper_read_output(arena, path, SPILL_HEAD_SIZE, NOTE_SIZE_MAX);
    int64_t dropped = dropped_size(note.bytes);
    int64_t from = position > SPILL_HEAD_SIZE ? MAX(position - dropped, SPILL_HEAD_SIZE) : position;
    from = MIN(MAX(from, 0), note.file_size);

    int64_t line = MAX(from - PLAIN_ROW_SIZE, 0);
    bytes_t before = keeper_read_output(arena, path, line, (size_t)(from - line)).bytes;
    const char *newline = memrchr(before.data, '\n', before.size);
    line += newline ? newline + 1 - before.data : 0;
    return (printed_t){path, line, from, note.file_size, .end = note.file_size + dropped};
}

bool printed_read(printed_t *self, plain_t *plain, size_t size)
{
    arena_t *arena = arena_new();
    while (self->line < self->to && plain->text.size <= size) {
        arena_clear(arena);
        size_t wanted = (size_t)MIN(self->to - self->line, BLOCK_SIZE);
        bytes_t block = keeper_read_output(arena, self->path, self->line, wanted).bytes;
        plain_add(plain, block);
        self->line = block.size ? self->line + (int64_t)block.size : self->to;
    }
    arena_destroy(&arena);
    if (self->line == self->to)
        plain_end(plain);
    return self->line < self->to;
}

size_t printed_whole_size(bytes_t bytes)
{
    size_t last = bytes.size ? text_floor(bytes.data, bytes.size - 1) : 0;
    bool leads = (bytes.data[last] & 0xc0) == 0xc0;
    return leads && !text_is_valid(bytes.data + last, bytes.size - last) ? last : bytes.size;
}

/* If more may follow, the bytes may end in half a character or half a key. */
static bytes_t masked(arena_t *arena, bytes_t plain, const secrets_t *secrets, bool goes_on)
{
    const char *ending = "";
    if (goes_on) {
        plain.size = printed_whole_size(plain);
        size_t safe = redact_safe_size(secrets, plain);
        if (plain.size - safe >= KEY_START_SIZE_MIN) {
            plain.size = safe;
            ending = REDACTED;
        }
    }
    const char *text = ARENA_CONCAT(arena, redact_bytes(arena, secrets, plain), ending);
    return (bytes_t){text, strlen(text)};
}

static bytes_t finish(arena_t *arena, plain_t *plain, const secrets_t *secrets, bool goes_on)
{
    plain_end(plain);
    bytes_t text =
        masked(arena, (bytes_t){buf_text(&plain->text), plain->text.size}, secrets, goes_on);
    buf_free(&plain->text);
    return text;
}

/* The end of the text: about `size` bytes or more, unless it `is_all`. Most output takes one small
 * read. The window widens only while what it holds is mostly written over. */
static bytes_t read_end(arena_t *arena, printed_t all, const secrets_t *secrets, size_t size,
                        bool *is_all)
{
    size_t wanted = size + 2 * (size_t)MARGIN_SIZE;
    for (int64_t window = 2 * (int64_t)wanted;; window *= WINDOW_GROWTH) {
        printed_t rest = all;
        rest.line = MAX(all.to - window, all.line);
        *is_all = rest.line == all.line;
        plain_t plain = {0};
        for (; printed_read(&rest, &plain, 2 * wanted); *is_all = false)
            buf_consume(&plain.text, plain.text.size - wanted);
        if (*is_all)
            return finish(arena, &plain, secrets, all.grows);
        if (plain.text.size >= wanted) {
            bytes_t text = finish(arena, &plain, secrets, all.grows);
            size_t skipped = text_floor(text.data, MIN(text.size, MARGIN_SIZE));
            return (bytes_t){text.data + skipped, text.size - skipped};
        }
        buf_free(&plain.text);
    }
}

/* The start of the first line, which an earlier reader has had. A line that is being written over
 * is given whole each time. */
static const char *seen_start(arena_t *arena, printed_t self, const secrets_t *secrets)
{
    size_t size = (size_t)(self.from - self.line);
    bytes_t seen = keeper_read_output(arena, self.path, self.line, size).bytes;
    if (memchr(seen.data, '\r', seen.size))
        return "";
    return masked(arena, plain_text(arena, seen), secrets, true).data;
}

const char *printed_text(arena_t *arena, printed_t self, const secrets_t *secrets, size_t size_max,
                         bool *is_cut)
{
    if (self.from == self.to)
        return "";
    const char *seen = seen_start(arena, self, secrets);
    printed_t rest = self;
    plain_t plain = {0};
    bool has_more = printed_read(&rest, &plain, strlen(seen) + size_max + MARGIN_SIZE);
    bytes_t head = finish(arena, &plain, secrets, has_more || self.grows);
    if (text_starts(head.data, seen))
        head = (bytes_t){head.data + strlen(seen), head.size - strlen(seen)};
    if (!has_more && head.size <= size_max)
        return head.data;

    if (is_cut)
        *is_cut = true;
    bytes_t tail = has_more ? read_end(arena, self, secrets, size_max, &(bool){false}) : head;
    return clip_ends(arena, head, tail, self.end - self.from, self.path, size_max);
}

const char *printed_tail(arena_t *arena, printed_t self, const secrets_t *secrets, size_t size_max)
{
    bool is_all;
    bytes_t text = read_end(arena, self, secrets, size_max, &is_all);
    if (is_all && text.size <= size_max)
        return text.data;
    size_t start = text_floor(text.data, text.size - MIN(text.size, size_max));
    return ARENA_CONCAT(arena, "…", text.data + start);
}
