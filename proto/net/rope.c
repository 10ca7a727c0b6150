#include "proto/net/rope.h"

#include <sys/param.h>

enum { LOAN_SIZE_MIN = 128 }; /* less is cheaper to copy */

typedef struct {
    size_t after; /* how many of the rope's own bytes come before it */
    bytes_t bytes;
} loan_t;

void rope_borrow(rope_t *self, bytes_t bytes)
{
    size_t size = bytes.size > LOAN_SIZE_MIN ? bytes.size - 1 : 0;
    if (size)
        buf_add(&self->loans, &(loan_t){self->own.size, {bytes.data, size}}, sizeof(loan_t));
    self->borrowed_size += size;
    buf_add(&self->own, bytes.data + size, bytes.size - size);
}

size_t rope_size(const rope_t *self)
{
    return self->own.size + self->borrowed_size;
}

typedef struct {
    size_t skip_size;
    char *to;
    size_t room;
} reading_t;

static void take(reading_t *self, const char *data, size_t size)
{
    size_t skipped = MIN(size, self->skip_size);
    size_t taken = MIN(size - skipped, self->room);
    self->to = mempcpy(self->to, data + skipped, taken);
    self->skip_size -= skipped;
    self->room -= taken;
}

size_t rope_read(const rope_t *self, size_t offset, char *to, size_t size)
{
    reading_t reading = {.skip_size = offset, .to = to, .room = size};
    const char *own = buf_text(&self->own);
    const loan_t *loans = (const void *)self->loans.data;
    size_t at = 0;
    for (size_t i = 0; i < self->loans.size / sizeof *loans && reading.room; i++) {
        take(&reading, own + at, loans[i].after - at);
        take(&reading, loans[i].bytes.data, loans[i].bytes.size);
        at = loans[i].after;
    }
    take(&reading, own + at, self->own.size - at);
    return (size_t)(reading.to - to);
}

bytes_t rope_join(const rope_t *self, arena_t *arena)
{
    char *text = arena_alloc(arena, rope_size(self) + 1);
    return (bytes_t){text, rope_read(self, 0, text, rope_size(self))};
}

void rope_free(rope_t *self)
{
    buf_free(&self->own);
    buf_free(&self->loans);
    self->borrowed_size = 0;
}
