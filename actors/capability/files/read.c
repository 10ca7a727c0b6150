/* The read tool. A file passes through a block at a time, so its size does not matter. */
#include "actors/capability/files/read_only.h"
#include "actors/capability/files/seen.h"
#include "actors/capability/files/shown.h"
#include "proto/base/hash.h"
#include "proto/os/file.h"
#include "proto/session/tools.h"

#include <inttypes.h>
#include <sys/param.h>

enum { BLOCK_SIZE = 32 * KIB };

/* Even if every byte of a line has to be repaired, it fits in a result. */
_Static_assert(3 * SHOWN_LINE_SIZE_MAX + 100 < READ_ONLY_SIZE_MAX, "a read must get past any line");

typedef struct {
    const job_t *job;
    int64_t first;
    int64_t limit;
    int64_t number;   /* of the line being read */
    buf_t line;       /* its start, if it is wanted */
    size_t line_size; /* all of it so far */
    bool ends_in_cr;
    buf_t out;
    bool has_crlf;
    bool has_withheld;
    bool full; /* line `number` exists, and does not fit */
} page_t;

static void end_line(page_t *self)
{
    if (self->number >= self->first) {
        size_t before = self->out.size;
        buf_printf(&self->out, "%" PRId64 "\t", self->number);
        self->has_withheld |= shown_put_line(&self->out, self->job->arena, &self->job->secrets,
                                             buf_text(&self->line), self->line_size);
        buf_putc(&self->out, '\n');
        if ((self->full = self->out.size > READ_ONLY_SIZE_MAX))
            buf_truncate(&self->out, before);
    }
    self->number += !self->full;
    self->line_size = 0;
    self->ends_in_cr = false;
    buf_truncate(&self->line, 0);
}

static void take_block(page_t *self, bytes_t block)
{
    for (const char *at = block.data, *end = at + block.size; at < end && !self->full;) {
        if ((self->full = self->number - self->first >= self->limit))
            return;
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t size = (size_t)((newline ? newline : end) - at);
        if (self->number >= self->first)
            buf_add(&self->line, at, MIN(size, SHOWN_LINE_SIZE_MAX + 1 - self->line.size));
        self->line_size += size;
        if (size)
            self->ends_in_cr = at[size - 1] == '\r';
        if (!newline)
            return;
        self->line_size -= self->ends_in_cr;
        self->has_crlf |= self->ends_in_cr && self->number >= self->first;
        end_line(self);
        at = newline + 1;
    }
}

static int fill(page_t *page, const job_t *job, int fd)
{
    char block[BLOCK_SIZE];
    for (bool is_first = true; !page->full && !job->cancelled; is_first = false) {
        ssize_t size = read(fd, block, sizeof block);
        if (size == 0 && page->line_size)
            end_line(page);
        if (size <= 0)
            return (int)size;
        bytes_t bytes = {block, (size_t)size};
        take_block(page, is_first ? regular_without_bom(bytes) : bytes);
    }
    return 0;
}

static int read_text(const job_t *job, read_only_t *call, int fd, err_t *err)
{
    int64_t limit = json_int(job->input, "limit", 0);
    page_t page = {.job = job,
                   .first = MAX(json_int(job->input, "offset", 1), 1),
                   .limit = limit > 0 ? limit : READ_LINE_COUNT,
                   .number = 1};
    int result = fill(&page, job, fd) ? err_errno(err, "Cannot read %s", call->place.name) : 0;
    if (result == 0 && !page.out.size && page.first > 1)
        result = err_set(err, "The offset %" PRId64 " is past the end: %s has %" PRId64 " lines.",
                         page.first, call->place.name, page.number - 1);
    if (!page.out.size)
        buf_puts(&page.out, "[The file is empty.]");
    if (page.has_crlf)
        buf_puts(&page.out, "[Lines here end in CRLF, which edit keeps.]\n");
    if (page.full)
        buf_printf(&page.out, "[There is more. Go on with offset %" PRId64 ".]\n", page.number);
    if (page.has_withheld && call->hash)
        call->hash = seen_in_part(job->arena, call->hash);
    call->result.output = buf_finish(&page.out, job->arena);
    buf_free(&page.line);
    return result;
}

static int read_image(const job_t *job, read_only_t *call, int fd, const char *type, err_t *err)
{
    bytes_t image;
    if (file_read_fd(job->arena, fd, call->place.name, CONTENT_SIZE_MAX, &image, err) != 0)
        return -1;
    *LIST_PUSH(job->arena, &call->result.attachments) = (attachment_t){
        call->place.name, type, .data = hash_base64(job->arena, image.data, image.size)};
    call->result.output =
        arena_printf(job->arena, "%s: %s, %zu bytes.", call->place.name, type, image.size);
    return 0;
}

static int read_open(const job_t *job, read_only_t *call, int fd, int64_t size, err_t *err)
{
    char start[8 * KIB];
    ssize_t start_size = pread(fd, start, sizeof start, 0);
    if (start_size < 0)
        return err_errno(err, "Cannot read %s", call->place.name);
    const char *type = file_image_type((bytes_t){start, (size_t)start_size});
    if (type && size > CONTENT_SIZE_MAX)
        return err_set(err, "The image %s is over the limit of %d MiB. Make a smaller copy.",
                       call->place.name, CONTENT_SIZE_MAX / MIB);

    /* Hash before reading, so that a change made meanwhile counts as not seen. */
    call->hash = size > CHANGED_SIZE_MAX ? NULL : hash_file(job->arena, fd, CHANGED_SIZE_MAX);
    if (!type && memchr(start, '\0', (size_t)start_size)) /* the hash stays: it counts as seen */
        return err_set(err, "%s is a binary file of %" PRId64 " bytes. Inspect it with a command.",
                       call->place.name, size);
    int result = type ? read_image(job, call, fd, type, err) : read_text(job, call, fd, err);
    if (result != 0)
        call->hash = NULL;
    return result;
}

static int read_file(const job_t *job, read_only_t *call, err_t *err)
{
    struct stat info;
    int fd = regular_open(&call->place, &info, err);
    if (fd < 0)
        return -1;
    int result = read_open(job, call, fd, info.st_size, err);
    close(fd);
    return result;
}

static void run(void *state, job_t *job)
{
    (void)state;
    read_only_run(job, read_file);
}

const tool_ops_t read_tool = {.judge = read_only_judge, .run = run};
