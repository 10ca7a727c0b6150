#include "actors/capability/shell/fetch/paging.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/config/redact.h"

#include <sys/param.h>
#include <unistd.h>

enum { REMARK_SIZE_MAX = 128 };

size_t paging_offset(const job_t *job)
{
    return (size_t)MAX(json_object_get_int64(json_get(job->input, "offset")), 0);
}

static const char *copy_path(const job_t *job, const char *url)
{
    return arena_printf(job->arena, "%s/page-%s.txt", job->policy.output,
                        hash_text(job->arena, url));
}

/* At the end of a line, if one is near; and otherwise of a character. */
static size_t end_of_part(bytes_t text, size_t start, size_t room)
{
    if (text.size - start <= room)
        return text.size;
    const char *newline = memrchr(text.data + start + room / 2, '\n', room / 2);
    return newline ? (size_t)(newline + 1 - text.data) : text_floor(text.data, start + room);
}

/* `path` is that of the copy, or NULL. */
static tool_finished_event_t part_of(const job_t *job, bytes_t text, const char *path)
{
    size_t offset = paging_offset(job);
    if (offset && offset >= text.size)
        return (tool_finished_event_t){
            .status = RESULT_ERROR,
            .output =
                arena_printf(job->arena, "The offset %zu is past the end: the text has %zu bytes.",
                             offset, text.size)};
    size_t start = text_floor(text.data, offset);
    const char *where = path && strlen(path) < job->room / 4
                            ? ARENA_CONCAT(job->arena, ", which are all in ", path, " for grep")
                            : "";
    size_t end = end_of_part(text, start, job->room - REMARK_SIZE_MAX - strlen(where));
    buf_t out = {0};
    buf_add(&out, text.data + start, end - start);
    if (end < text.size)
        buf_printf(&out, "\n[Bytes %zu-%zu of %zu%s. Go on with offset %zu.]", start, end,
                   text.size, where, end);
    else if (start)
        buf_printf(&out, "\n[Bytes %zu-%zu of %zu. That is the end.]", start, end, text.size);
    else if (text_is_blank(text.data))
        buf_puts(&out, "[The page has no text.]");
    return (tool_finished_event_t){.status = RESULT_OK, .output = buf_finish(&out, job->arena)};
}

tool_finished_event_t paging_fresh(const job_t *job, const char *url, const char *text)
{
    /* Masked as a whole, since a key may lie across two parts. */
    text = redact_keys(job->arena, &job->secrets, text);
    bytes_t whole = {text, strlen(text)};
    const char *path = copy_path(job, url);
    /* Without a copy, as on a full disk, the page is fetched again for each part. */
    err_t err;
    if (whole.size > job->room - REMARK_SIZE_MAX &&
        file_make_folder(job->policy.output, S_IRWXU, &err) == 0 &&
        file_save(path, whole, &err) == 0)
        return part_of(job, whole, path);
    unlink(path);
    return part_of(job, whole, NULL);
}

tool_finished_event_t paging_saved(const job_t *job, const char *url)
{
    const char *path = copy_path(job, url);
    bytes_t text;
    if (!paging_offset(job) ||
        file_read(job->arena, path, CONTENT_SIZE_MAX, &text, &(err_t){0}) != 0)
        return (tool_finished_event_t){0};
    return part_of(job, text, path);
}

bool paging_has_saved(const job_t *job, const char *url)
{
    return paging_offset(job) && file_exists(copy_path(job, url));
}
