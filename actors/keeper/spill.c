#include "actors/keeper/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TAIL_SIZE = 512 * KIB,
    CONTINUATION_COUNT_MAX = 3,
    LOCK_TRY_COUNT = 100,
    LOCK_RETRY_US = 500,
};

/* Waits only briefly for the lock: the other side may be suspended, and a torn read is better
 * than a hang. */
static void lock(int fd, int how)
{
    for (int i = 0; i < LOCK_TRY_COUNT && flock(fd, how | LOCK_NB) != 0; i++)
        usleep(LOCK_RETRY_US);
}

void spill_lock_shared(int fd)
{
    lock(fd, LOCK_SH);
}

static bool create(spill_t *self)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", self->path);
    mkdir(dirname(path), 0700);
    int fd = open(self->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    self->fd = fd < 0 ? 0 : fd;
    return fd >= 0;
}

static void append(spill_t *self, const char *data, size_t size)
{
    while (size) {
        ssize_t written = pwrite(self->fd, data, size, self->size);
        if (written <= 0) {
            self->error = errno;
            return;
        }
        self->size += written;
        data += written;
        size -= (size_t)written;
    }
}

/* The first start of a character at or after this offset. */
static int64_t boundary(const spill_t *self, int64_t offset)
{
    char byte = 0;
    for (int i = 0; i < CONTINUATION_COUNT_MAX; i++)
        offset += pread(self->fd, &byte, 1, offset) == 1 && (byte & 0xc0) == 0x80;
    return offset;
}

static void drop_middle(spill_t *self)
{
    lock(self->fd, LOCK_EX);
    if (!self->head_size)
        self->head_size = boundary(self, SPILL_HEAD_SIZE);
    int64_t end = self->size;
    int64_t from = boundary(self, end - TAIL_SIZE);
    self->size = self->head_size;

    char block[64 * KIB];
    ssize_t size = snprintf(block, sizeof block, "\n[%" PRId64 SPILL_NOTE_END,
                            self->total - self->head_size - (end - from));
    append(self, block, (size_t)size);
    for (; (size = pread(self->fd, block, sizeof block, from)) > 0; from += size)
        append(self, block, (size_t)size);
    if (ftruncate(self->fd, self->size) != 0)
        self->error = errno;
    flock(self->fd, LOCK_UN);
}

void spill_add(spill_t *self, const char *data, size_t size)
{
    if (self->size + (int64_t)size > OUTPUT_SIZE_MAX)
        drop_middle(self);
    self->total += (int64_t)size;
    if (self->fd || create(self))
        append(self, data, size);
    else
        self->error = errno;
}
