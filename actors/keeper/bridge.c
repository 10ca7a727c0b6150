#include "actors/keeper/bridge.h"

#include "proto/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Stale progress could get a frame sent twice, so the file is deleted if it cannot be
 * written. */
static void save_progress(bridge_t *self)
{
    progress_t record = self->progress;
    if (pwrite(self->progress_file, &record, sizeof record, 0) != sizeof record)
        unlinkat(self->folder, STREAM_PROGRESS, 0);
}

int bridge_open(bridge_t *self, const char *folder, int ends[2])
{
    int input[2];
    int output[2];
    self->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->folder >= 0)
        self->file = openat(self->folder, STREAM_OUTPUT, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (self->file < 0 || pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0)
        return -1;
    self->progress_file =
        openat(self->folder, STREAM_PROGRESS, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    save_progress(self);
    ends[0] = self->child_input = input[0];
    ends[1] = output[1];
    self->input = input[1];
    self->output = output[0];
    fcntl(self->input, F_SETOWN, getpid());
    fcntl(self->input, F_SETFL, O_NONBLOCK | O_ASYNC);
    fcntl(self->output, F_SETFL, O_NONBLOCK);
    return 0;
}

/* Input. */

/* The lowest frame number that has not been fed, or 0. Frames that have been fed are deleted. */
static int64_t lowest(const bridge_t *self, DIR *frames)
{
    int64_t found = 0;
    rewinddir(frames);
    for (const struct dirent *entry; (entry = readdir(frames));) {
        int64_t number = strtoll(entry->d_name, NULL, 10);
        if (number > self->progress.offered && (!found || number < found))
            found = number;
        else if (number > 0 && number <= self->progress.offered)
            unlinkat(dirfd(frames), entry->d_name, 0);
    }
    return found;
}

static void take_frame(bridge_t *self)
{
    int fd = openat(self->folder, STREAM_FRAMES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *frames = fd < 0 ? NULL : fdopendir(fd);
    if (!frames) {
        file_close(&fd);
        return;
    }
    /* The folder is read twice: of two frames that arrive during one reading, it may show only
     * the later. */
    if (lowest(self, frames)) {
        int64_t number = lowest(self, frames);
        char name[sizeof "9223372036854775807"];
        snprintf(name, sizeof name, "%" PRId64, number);
        self->frame = openat(fd, name, O_RDONLY | O_CLOEXEC);
        self->fed = 0;
        if (self->frame >= 0) {
            self->progress.offered = number;
            save_progress(self);
            unlinkat(fd, name, 0);
        }
    }
    closedir(frames);
}

static void note_fed(bridge_t *self)
{
    self->unread = reallocarray(self->unread, self->unread_count + 1, sizeof *self->unread);
    if (!self->unread)
        abort();
    self->unread[self->unread_count++] = (unread_t){self->progress.offered, self->fed_total};
}

static void note_read(bridge_t *self)
{
    int left = 0;
    if (!self->unread_count || ioctl(self->child_input, FIONREAD, &left) != 0)
        return;
    size_t count = 0;
    while (count < self->unread_count && self->unread[count].end <= self->fed_total - left)
        count++;
    if (!count)
        return;
    self->progress.read = self->unread[count - 1].number;
    save_progress(self);
    self->unread_count -= count;
    memmove(self->unread, self->unread + count, self->unread_count * sizeof *self->unread);
}

static void feed(bridge_t *self)
{
    while (self->frame >= 0) {
        char block[16 * KIB];
        ssize_t size = pread(self->frame, block, sizeof block, self->fed);
        if (size <= 0) {
            note_fed(self);
            file_close(&self->frame);
            take_frame(self);
        } else if ((size = write(self->input, block, (size_t)size)) >= 0) {
            self->fed += size;
            self->fed_total += size;
        } else if (errno == EAGAIN) {
            return;
        } else {
            file_close(&self->frame);
            file_close(&self->input);
        }
    }
}

void bridge_hang_up(bridge_t *self)
{
    bridge_refresh(self);
    feed(self);
    file_close(&self->frame);
    file_close(&self->input);
}

/* One read takes all, so the command cannot get a later part without an earlier. With the other end
 * closed it does not block. */
void bridge_withdraw(bridge_t *self)
{
    int left = 0;
    if (self->input >= 0 || ioctl(self->child_input, FIONREAD, &left) != 0 || !left)
        return;
    char *unread = malloc((size_t)left);
    ssize_t size = unread ? read(self->child_input, unread, (size_t)left) : 0;
    self->fed_total -= size > 0 ? size : 0;
    free(unread);
}

/* Output. */

/* Gives how many bytes it added to the file. */
static size_t save(bridge_t *self)
{
    if (!self->buffered_size && self->output >= 0) {
        ssize_t size = read(self->output, self->buffer, sizeof self->buffer);
        if (size == 0)
            file_close(&self->output);
        self->buffered_size = size > 0 ? (size_t)size : 0;
    }
    size_t size = self->buffered_size;
    /* A part that was written is written again, to the same place. */
    if (!size || pwrite(self->file, self->buffer, size, self->size) != (ssize_t)size)
        return 0;
    self->size += (int64_t)size;
    self->buffered_size = 0;
    return size;
}

static bool has_room(const bridge_t *self)
{
    return self->size - self->taken < STREAM_WINDOW_SIZE;
}

static void free_taken(bridge_t *self)
{
    int64_t taken = 0;
    int fd = openat(self->folder, STREAM_TAKEN, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && read(fd, &taken, sizeof taken) == sizeof taken && taken > self->taken &&
        taken <= self->size) {
        self->taken = taken;
        (void)!fallocate(self->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, taken);
    }
    file_close(&fd);
}

void bridge_drain(bridge_t *self)
{
    int waiting = 0;
    ioctl(self->output, FIONREAD, &waiting);
    for (int64_t end = self->size + (int64_t)self->buffered_size + waiting; self->size < end;)
        if (!save(self))
            return;
}

/* Both. */

void bridge_poll(const bridge_t *self, struct pollfd ready[BRIDGE_POLL_COUNT])
{
    ready[0] = (struct pollfd){self->frame >= 0 ? self->input : -1, POLLOUT, 0};
    ready[1] =
        (struct pollfd){has_room(self) && !self->buffered_size ? self->output : -1, POLLIN, 0};
}

void bridge_refresh(bridge_t *self)
{
    if (self->input >= 0 && self->frame < 0)
        take_frame(self);
    if (self->file >= 0)
        free_taken(self);
}

bool bridge_pump(bridge_t *self)
{
    feed(self);
    note_read(self);
    return has_room(self) && save(self);
}

void bridge_close(bridge_t *self)
{
    note_read(self);
    free(self->unread);
    self->progress.is_over = true;
    if (self->progress_file >= 0)
        save_progress(self);
}
