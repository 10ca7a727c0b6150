/* How much a standing request has been sent, to bound what piles up for a stalled reader. */
#pragma once

#include "proto/wire/limits.h"
#include "store/db/store.h"

enum { WINDOW_COUNT_MAX = 32, WINDOW_SIZE_MAX = 128 * KIB };

typedef struct {
    int count;
    size_t size;
} window_t;

/* Counts all that has been read since `bytes_read` as one page. False if the window is full. */
static inline bool window_add(window_t *self, const store_t *store, size_t bytes_read)
{
    self->size += store_bytes_read(store) - bytes_read;
    return ++self->count < WINDOW_COUNT_MAX && self->size < WINDOW_SIZE_MAX;
}
