#include "tools/chat/term/keys.h"

#include "proto/base/text.h"
#include "proto/wire/limits.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ttydefaults.h>
#include <utf8proc.h>

#define ESC "\033"
#define PASTE_START ESC "[200~"
#define PASTE_END ESC "[201~"

enum { ESCAPE_TIMEOUT_MS = 30, SEQUENCE_TIMEOUT_MS = 500, PASTE_TIMEOUT_MS = 3000 };

static const struct {
    const char *sequences[6];
    stroke_t stroke;
} table[] = {
    {{"\r", "\n", ESC "OM"}, {KEY_ENTER, NULL}},
    /* Alt-Enter; and Shift-Enter, where a terminal tells it from Enter. */
    {{ESC "\r", ESC "\n", ESC "[13;2u", ESC "[27;2;13~"}, {KEY_TEXT, "\n"}},
    {{"\t"}, {KEY_TAB, NULL}},
    /* The second is the Linux console's. */
    {{ESC "[Z", ESC "\t", ESC "[9;2u", ESC "[27;2;9~"}, {KEY_SHIFT_TAB, NULL}},
    {{ESC}, {KEY_ESCAPE, NULL}},
    {{"\003"}, {KEY_INTERRUPT, NULL}},
    {{"\004"}, {KEY_END_OF_INPUT, "\004"}},
    {{"\032"}, {KEY_SUSPEND, NULL}},
    {{"\014"}, {KEY_CLEAR, NULL}},
    {{"\017"}, {KEY_OUTPUT, NULL}},
    {{"\022"}, {KEY_SEARCH, NULL}},
    {{"\177", "\010"}, {KEY_BACKSPACE, "\010"}},
    {{"\020", ESC "[A", ESC "OA"}, {KEY_UP, NULL}},
    {{"\016", ESC "[B", ESC "OB"}, {KEY_DOWN, NULL}},
    {{"\001", ESC "[H", ESC "OH", ESC "[1~", ESC "[7~"}, {KEY_HOME, NULL}},
    {{"\005", ESC "[F", ESC "OF", ESC "[4~", ESC "[8~"}, {KEY_END, NULL}},
    {{"\002", ESC "[D", ESC "OD"}, {KEY_EDIT, "\002"}},
    {{"\006", ESC "[C", ESC "OC"}, {KEY_EDIT, "\006"}},
    {{ESC "b", ESC "[1;5D", ESC "[1;3D"}, {KEY_EDIT, ESC "b"}},
    {{ESC "f", ESC "[1;5C", ESC "[1;3C"}, {KEY_EDIT, ESC "f"}},
    {{ESC "[3~"}, {KEY_EDIT, "\004"}},
    {{ESC "d", ESC "[3;5~"}, {KEY_EDIT, ESC "d"}},
    {{"\027", ESC "\177", ESC "\010"}, {KEY_EDIT, "\027"}},
    {{"\013"}, {KEY_EDIT, "\013"}},
    {{"\024"}, {KEY_EDIT, "\024"}},
    {{"\025"}, {KEY_EDIT, "\025"}},
    {{"\031"}, {KEY_EDIT, "\031"}},
};

static stroke_t look_up(const char *sequence)
{
    for (size_t i = 0; i < ARRAY_COUNT(table); i++)
        for (const char *const *known = table[i].sequences; *known; known++)
            if (text_equal(*known, sequence))
                return table[i].stroke;
    return (stroke_t){KEY_UNKNOWN, NULL};
}

static bool is_control(char byte)
{
    return (unsigned char)byte < ' ' || byte == '\177';
}

/* These two give 0 if the rest has yet to come. */

static size_t sequence_size(const char *bytes, size_t size)
{
    if (*bytes != *ESC)
        return 1;
    if (size < 2)
        return 0;
    if (bytes[1] != '[' && bytes[1] != 'O')
        return bytes[1] & 0x80 || strchr(ESC "\003\004", bytes[1]) ? 1 : 2;
    size_t at = 2;
    while (bytes[at] >= ' ' && bytes[at] < '@')
        at++;
    return at < size ? at + !is_control(bytes[at]) : 0;
}

static size_t text_size(const char *bytes, size_t size)
{
    size_t at = 0;
    while (at < size && !is_control(bytes[at]))
        at++;
    size_t last = text_floor(bytes, at - 1);
    bool is_cut = at == size && last + (size_t)utf8proc_utf8class[(unsigned char)bytes[last]] > at;
    return is_cut ? last : at;
}

/* The control character that the sequence at `at` stands for, or 0; `size` gets its length. A
 * terminal with extended keys, such as tmux, may send those of a paste as CSI CODE;MODIFIERS u or
 * as CSI 27;MODIFIERS;CODE ~. */
static char decode_control(const char *at, size_t *size)
{
    enum { PLAIN = 1, WITH_CONTROL = 5, NUMBER_COUNT_MAX = 3 };
    unsigned long numbers[NUMBER_COUNT_MAX] = {0, PLAIN};
    if (!text_starts(at, ESC "["))
        return 0;
    char *end = (char *)at + 1;
    size_t count = 0;
    while (count < NUMBER_COUNT_MAX && *end == (count ? ';' : '[') &&
           isdigit((unsigned char)end[1]))
        numbers[count++] = strtoul(end + 1, &end, 10);
    unsigned long code = *end == 'u'                       ? numbers[0]
                         : *end == '~' && numbers[0] == 27 ? numbers[2]
                                                           : 0;
    *size = (size_t)(end + 1 - at);
    if (numbers[1] == WITH_CONTROL && code < 128 && isalpha((int)code))
        return (char)CTRL(code);
    return (char)(code == '\r' || code == '\n' || code == '\t' ? code : 0);
}

/* Each line ends in LF, however the terminal sent that. */
static const char *pasted_text(arena_t *arena, const char *bytes, size_t size)
{
    buf_t text = {0};
    for (const char *at = text_repaired(arena, bytes, size); *at;) {
        size_t run = 0;
        char control = decode_control(at, &run);
        run = control ? run : 1 + strcspn(at + 1, ESC);
        buf_add(&text, control ? &control : at, control ? 1 : run);
        at += run;
    }
    return text_replace(arena, text_replace(arena, buf_finish(&text, arena), "\r\n", "\n"), "\r",
                        "\n");
}

static bool next_paste(keys_t *self, arena_t *arena, bool is_late, stroke_t *stroke)
{
    buf_t *typed = &self->typed;
    const char *bytes = buf_text(typed);
    const char *end =
        memmem(bytes + self->searched, typed->size - self->searched, PASTE_END, strlen(PASTE_END));
    size_t size = end ? (size_t)(end - bytes) : typed->size;
    self->overflowed |= size > CONTENT_SIZE_MAX;
    if (!end && !is_late) {
        self->searched = size - MIN(size, strlen(PASTE_END));
        if (self->overflowed) {
            buf_consume(typed, self->searched);
            self->searched = 0;
        }
        return false;
    }
    *stroke = (stroke_t){KEY_PASTE, NULL};
    if (!self->overflowed)
        stroke->text = pasted_text(arena, bytes, size);
    buf_consume(typed, size + (end ? strlen(PASTE_END) : 0));
    *self = (keys_t){.typed = *typed};
    return true;
}

void keys_add_early(keys_t *self, const char *bytes, size_t size)
{
    size_t text_end = 0;
    bool has_lines = false;
    for (bool has_newline = false; text_end < size; text_end++) {
        bool is_newline = bytes[text_end] == '\r' || bytes[text_end] == '\n';
        if (is_control(bytes[text_end]) && !is_newline && bytes[text_end] != '\t')
            break;
        has_lines |= has_newline && !is_newline;
        has_newline |= is_newline;
    }
    buf_puts(&self->typed, has_lines ? PASTE_START : "");
    buf_add(&self->typed, bytes, text_end);
    buf_puts(&self->typed, has_lines ? PASTE_END : "");
    buf_add(&self->typed, bytes + text_end, size - text_end);
}

bool keys_next(keys_t *self, arena_t *arena, bool is_late, stroke_t *stroke)
{
    buf_t *typed = &self->typed;
    if (!self->in_paste && text_starts(buf_text(typed), PASTE_START)) {
        buf_consume(typed, strlen(PASTE_START));
        self->in_paste = true;
    }
    if (self->in_paste)
        return next_paste(self, arena, is_late, stroke);
    if (!typed->size)
        return false;
    bool is_text = !is_control(*typed->data);
    size_t size = (is_text ? text_size : sequence_size)(typed->data, typed->size);
    if (!size && !is_late)
        return false;
    size = size ? size : typed->size;
    const char *text = text_repaired(arena, typed->data, size);
    *stroke = is_text ? (stroke_t){KEY_TEXT, text} : look_up(text);
    buf_consume(typed, size);
    return true;
}

int64_t keys_timeout_ms(const keys_t *self)
{
    if (self->in_paste)
        return PASTE_TIMEOUT_MS;
    return text_equal(buf_text(&self->typed), ESC) ? ESCAPE_TIMEOUT_MS : SEQUENCE_TIMEOUT_MS;
}

bool keys_skip_to_interrupt(keys_t *self)
{
    const char *bytes = buf_text(&self->typed);
    const char *found = self->in_paste ? NULL : memchr(bytes, CTRL('c'), self->typed.size);
    if (found)
        buf_consume(&self->typed, (size_t)(found + 1 - bytes));
    return found;
}
