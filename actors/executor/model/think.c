#include "actors/executor/model/think.h"

#include <ctype.h>

void think_flush(think_t *self, buf_t *thought, buf_t *text)
{
    if (!self->held_size)
        return;
    buf_add(self->phase == THINK_INSIDE ? thought : text, self->held, self->held_size);
    *self = (think_t){.phase = self->phase == THINK_INSIDE ? THINK_INSIDE : THINK_OVER};
}

/* Takes the byte if it continues the tag. A whole tag begins the next phase. */
static bool match(think_t *self, const char *tag, char byte)
{
    if (byte != tag[self->matched_size] || self->held_size == THINK_HELD_SIZE_MAX)
        return false;
    self->held[self->held_size++] = byte;
    if (!tag[++self->matched_size])
        *self = (think_t){.phase = self->phase + 1};
    return true;
}

/* False if the text begins at this byte. */
static bool take(think_t *self, char byte, buf_t *thought, buf_t *text)
{
    bool is_space = isspace((unsigned char)byte);
    if (self->phase == THINK_AFTER)
        return is_space;
    if (self->phase == THINK_BEFORE) {
        if (!is_space || self->matched_size || self->held_size == THINK_HELD_SIZE_MAX)
            return match(self, "<think>", byte);
        self->held[self->held_size++] = byte;
    } else if (!match(self, "</think>", byte)) {
        think_flush(self, thought, text);
        if (!match(self, "</think>", byte))
            buf_putc(thought, byte);
    }
    return true;
}

void think_split(think_t *self, bytes_t more, buf_t *thought, buf_t *text)
{
    size_t at = 0;
    while (self->phase != THINK_OVER && at < more.size && take(self, more.data[at], thought, text))
        at++;
    if (at == more.size)
        return;
    think_flush(self, thought, text);
    self->phase = THINK_OVER;
    buf_add(text, more.data + at, more.size - at);
}
