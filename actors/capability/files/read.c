/* The read tool, for a text, an image or a folder. A text in UTF-8 passes through a block at a
 * time, so its size does not matter. */
#include "actors/capability/files/read_only.h"
#include "actors/capability/files/shown.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/base/utf16.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"
#include "proto/session/tools.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

enum { BLOCK_SIZE = 32 * KIB };

/* The lines, or a folder's entries, that a call gives. */
typedef struct {
    const job_t *job;
    int64_t first;
    int64_t limit;
    bool is_chosen; /* the call has set the limit */
    int64_t count;  /* of those that are given */
    buf_t out;
    bool full; /* the next exists, and is not given */
    bool is_out_of_room;

    int64_t number;   /* of the line being read */
    buf_t line;       /* its start, if it is wanted */
    size_t line_size; /* all of it so far */
    bool ends_in_cr;
    bool has_crlf;
    bool has_withheld;
    bool has_shortened; /* its first line is cut for want of room */
} page_t;

static int page_start(page_t *self, const job_t *job, err_t *err)
{
    int64_t first = MAX(json_int(job->input, "offset", 1), 1);
    int64_t limit = json_int(job->input, "limit", 0);
    int64_t last = json_int(job->input, "end_line", 0);
    if (last > 0 && last < first)
        return err_set(err, "`end_line` is before the first line, which is %" PRId64 ".", first);
    if (last > 0 && (limit <= 0 || limit > last - first))
        limit = last - first + 1;
    *self = (page_t){job, first, limit > 0 ? limit : READ_LINE_COUNT, limit > 0, .number = 1};
    return 0;
}

static bool wants_next(page_t *self)
{
    self->full |= self->count == self->limit;
    return !self->full && self->number >= self->first;
}

/* Keeps what has been added since `size`, if there is room for it. */
static bool keep(page_t *self, size_t size)
{
    self->full = self->is_out_of_room = self->out.size > read_only_room(self->job);
    if (self->full)
        buf_truncate(&self->out, size);
    self->count += !self->full;
    return !self->full;
}

/* Says which part has been given, of a `total` that is -1 if it is not known. */
static void put_range(page_t *self, const char *what, int64_t total)
{
    int64_t next = self->first + self->count;
    buf_printf(&self->out, "[%s %" PRId64 "-%" PRId64, what, self->first, next - 1);
    if (total >= 0)
        buf_printf(&self->out, " of %" PRId64, total);
    if (total < 0 || !self->is_chosen || self->is_out_of_room)
        buf_printf(&self->out, ". Go on with offset %" PRId64, next);
    buf_puts(&self->out, ".]\n");
    if (self->is_out_of_room)
        read_only_explain_cut(self->job, &self->out);
}

/* A text. */

static bool put_line(page_t *self, size_t size_max)
{
    size_t size = self->out.size;
    buf_printf(&self->out, "%" PRId64 "\t", self->number);
    bool is_withheld = shown_put_line(&self->out, self->job->arena, &self->job->secrets,
                                      (bytes_t){buf_text(&self->line), self->line_size}, size_max);
    buf_putc(&self->out, '\n');
    if (!keep(self, size))
        return false;
    self->has_withheld |= is_withheld;
    self->has_shortened |= size_max < SHOWN_LINE_SIZE_MAX;
    self->has_crlf |= self->ends_in_cr;
    return true;
}

static void end_line(page_t *self)
{
    /* A read must get past any line, however little room it has. */
    if (wants_next(self) && !put_line(self, SHOWN_LINE_SIZE_MAX))
        for (size_t size = MIN(read_only_room(self->job), SHOWN_LINE_SIZE_MAX); !self->count;)
            put_line(self, size = size * 3 / 4);
    self->number++;
    self->line_size = 0;
    self->ends_in_cr = false;
    buf_truncate(&self->line, 0);
}

static void take_block(page_t *self, bytes_t block)
{
    for (const char *at = block.data, *end = at + block.size; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t size = (size_t)((newline ? newline : end) - at);
        if (wants_next(self))
            buf_add(&self->line, at, MIN(size, SHOWN_LINE_SIZE_MAX + 1 - self->line.size));
        self->line_size += size;
        if (size)
            self->ends_in_cr = at[size - 1] == '\r';
        if (!newline)
            return;
        self->line_size -= self->ends_in_cr;
        end_line(self);
        at = newline + 1;
    }
}

/* Reads until the page is full, or to the end if the lines are to be counted. */
static int take_file(page_t *page, const place_t *place, int fd, bool counts, err_t *err)
{
    char block[BLOCK_SIZE];
    for (bool is_first = true; (counts || !page->full) && !page->job->cancelled; is_first = false) {
        ssize_t size = read(fd, block, sizeof block);
        if (size <= 0)
            return size ? err_errno(err, "Cannot read %s", place->name) : 0;
        bytes_t bytes = {block, (size_t)size};
        take_block(page, is_first ? regular_without_bom(bytes) : bytes);
    }
    return 0;
}

static int take_utf16(page_t *page, const place_t *place, int fd, utf16_t order, err_t *err)
{
    arena_t *arena = page->job->arena;
    bytes_t file;
    bytes_t text;
    if (file_read_fd(arena, fd, "it", CHANGED_SIZE_MAX, &file, err) != 0 ||
        utf16_decode(arena, order, file, &text, err) != 0)
        return err_wrap(err, "Cannot read the UTF-16 file %s", place->name);
    take_block(page, regular_without_bom(text));
    return 0;
}

static sighting_t sighting_of(const page_t *page, const char *hash)
{
    sighting_t seen = {hash, page->has_withheld, .first = page->first};
    if (page->full || page->has_shortened)
        seen.next = page->first + (page->has_shortened ? 0 : page->count);
    seen.is_cut =
        page->has_shortened || (page->is_out_of_room && page->job->room < RESULT_SIZE_MAX);
    return seen;
}

static int read_text(const job_t *job, read_only_t *call, int fd, utf16_t order, err_t *err)
{
    page_t page;
    if (page_start(&page, job, err) != 0)
        return -1;
    /* A file that is too large to hash is too large to count. */
    bool counts = call->seen.hash != NULL;
    int result = order ? take_utf16(&page, &call->place, fd, order, err)
                       : take_file(&page, &call->place, fd, counts, err);
    page.ends_in_cr = false;
    if (page.line_size)
        end_line(&page);
    if (result == 0 && !page.count && page.first > 1)
        result = err_set(err, "The offset %" PRId64 " is past the end: %s has %" PRId64 " lines.",
                         page.first, call->place.name, page.number - 1);
    if (!page.count)
        buf_puts(&page.out, "[The file is empty.]");
    if (order)
        buf_puts(&page.out, "[The file is UTF-16, which edit and write keep.]\n");
    if (page.has_crlf)
        buf_puts(&page.out, "[Lines here end in CRLF, which edit keeps.]\n");
    if (page.full)
        put_range(&page, "Lines", counts ? page.number - 1 : -1);
    call->seen = sighting_of(&page, call->seen.hash);
    call->result.output = buf_finish(&page.out, job->arena);
    buf_free(&page.line);
    return result;
}

/* A folder. */

/* The sorted names that the rules let the call see, each folder's with a slash after it. */
static int list_folder(const job_t *job, const place_t *place, str_list_t *names, err_t *err)
{
    int fd = nofollow_open(place->real, O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        err_errno(err, "Cannot list %s", place->name);
        file_close(&fd);
        return -1;
    }
    const policy_filter_t *filter = policy_filter(job->arena, &job->policy, job->name, place);
    const char *above = text_equal(place->real, "/") ? "" : place->real;
    arena_t *scratch = arena_new();
    for (const struct dirent *entry; !job->cancelled && (entry = readdir(folder));) {
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        arena_clear(scratch);
        const char *real = ARENA_CONCAT(scratch, above, "/", entry->d_name);
        bool is_folder = file_exists(ARENA_CONCAT(scratch, real, "/"));
        if (!policy_lists(scratch, filter, real, is_folder))
            continue;
        const char *name = text_repaired(scratch, entry->d_name, strlen(entry->d_name));
        *LIST_PUSH(job->arena, names) = ARENA_CONCAT(
            job->arena, text_replace(scratch, name, "\n", "\\n"), is_folder ? "/" : "");
    }
    arena_destroy(&scratch);
    closedir(folder);
    str_list_sort(names);
    return 0;
}

static int read_folder(const job_t *job, read_only_t *call, err_t *err)
{
    page_t page;
    str_list_t names = {0};
    if (page_start(&page, job, err) != 0 || list_folder(job, &call->place, &names, err) != 0)
        return -1;
    if (page.first > MAX((int64_t)names.count, 1))
        return err_set(err, "The offset %" PRId64 " is past the end: %s has %zu entries.",
                       page.first, call->place.name, names.count);
    LIST_EACH (name, &names) {
        size_t size = page.out.size;
        if (wants_next(&page)) {
            buf_printf(&page.out, "%s\n", *name);
            keep(&page, size);
        }
        page.number++;
    }
    if (!names.count)
        buf_puts(&page.out, "[The folder has nothing to list.]");
    if (page.full)
        put_range(&page, "Entries", (int64_t)names.count);
    call->result.output = buf_finish(&page.out, job->arena);
    return 0;
}

/* An image, and telling what a path is. */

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
    call->seen.hash = size > CHANGED_SIZE_MAX ? NULL : hash_file(job->arena, fd, CHANGED_SIZE_MAX);
    utf16_t order = utf16_detect((bytes_t){start, (size_t)start_size});
    if (utf32_detect((bytes_t){start, (size_t)start_size}))
        return err_set(err, "%s is UTF-32, which read cannot show. Print it with iconv.",
                       call->place.name);
    if (!type && !order && memchr(start, '\0', (size_t)start_size)) /* it counts as seen */
        return err_set(err, "%s is a binary file of %" PRId64 " bytes. Inspect it with a command.",
                       call->place.name, size);
    int result = type ? read_image(job, call, fd, type, err) : read_text(job, call, fd, order, err);
    if (result != 0)
        call->seen.hash = NULL;
    return result;
}

static int read_path(const job_t *job, read_only_t *call, err_t *err)
{
    struct stat info;
    if (stat(call->place.real, &info) == 0 && S_ISDIR(info.st_mode))
        return read_folder(job, call, err);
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
    read_only_run(job, read_path);
}

const tool_ops_t read_tool = {.judge = read_only_judge, .run = run};
