/* A command's output on disk. The file never passes OUTPUT_SIZE_MAX, and is always plain to read:
 * when it is full, its end is moved up to follow the head and a note. It needs only libc. */
#pragma once

#include "proto/wire/limits.h"

#include <stdint.h>

/* The bytes before this offset never change. */
enum { SPILL_HEAD_SIZE = OUTPUT_SIZE_MAX - 2 * MIB };

/* The note is a newline, a bracket, the number of bytes and this. */
#define SPILL_NOTE_END " bytes were dropped here]\n"

/* A spill that is zeroed but for its path is ready for use. */
typedef struct {
    const char *path;
    int64_t total; /* of all that it was given */
    int error;     /* the errno, if some of that could not be written */
    int fd;
    int64_t size;
    int64_t head_size; /* once the middle has been dropped */
} spill_t;

void spill_add(spill_t *self, const char *data, size_t size);

/* Keeps the file from being rearranged until it is closed. It waits only a moment for that. */
void spill_lock_shared(int fd);
