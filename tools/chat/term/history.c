#include "tools/chat/term/history.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tools/client/format.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

static const char *path_in(arena_t *arena, const home_t *home)
{
    return arena_printf(arena, "%s/history", home->folder);
}

/* The whole lines among its last `size_max` bytes. */
static const char *read_end(arena_t *arena, int fd, off_t size_max)
{
    off_t from = MAX(lseek(fd, 0, SEEK_END) - size_max, 0);
    bytes_t end;
    if (lseek(fd, from, SEEK_SET) < 0 ||
        file_read_fd(arena, fd, "the history", 2 * HISTORY_SIZE_MAX, &end, &(err_t){0}) != 0)
        return "";
    const char *text = text_repaired(arena, end.data, end.size);
    return from ? strchrnul(text, '\n') : text;
}

str_list_t history_load(arena_t *arena, const home_t *home)
{
    int fd = open(path_in(arena, home), O_RDONLY | O_CLOEXEC);
    str_list_t lines = format_lines(arena, fd < 0 ? "" : read_end(arena, fd, HISTORY_SIZE_MAX));
    file_close(&fd);
    str_list_t entries = {0};
    for (size_t i = lines.count - MIN(lines.count, HISTORY_COUNT_MAX); i < lines.count; i++) {
        json_object *entry = NULL;
        if (json_parse(arena, lines.items[i], strlen(lines.items[i]), &entry, &(err_t){0}) == 0 &&
            json_is(entry, json_type_string))
            *LIST_PUSH(arena, &entries) = json_object_get_string(entry);
    }
    return entries;
}

int history_append(arena_t *arena, const home_t *home, const char *entry, err_t *err)
{
    if (strlen(entry) > HISTORY_ENTRY_SIZE_MAX)
        return 0;
    /* A line starts with its newline, so that one that was cut short spoils no other. */
    buf_t line = {0};
    json_format(&line, "\n%s", entry);
    /* The lock is on the folder, since the file is replaced when it is cut. */
    int lock = open(home->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    const char *path = path_in(arena, home);
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    int result = 0;
    if (fd < 0 || file_write_fd(fd, line.data, line.size) != 0) {
        result = err_errno(err, "cannot add to %s", path);
    } else if (lseek(fd, 0, SEEK_END) > HISTORY_SIZE_MAX) {
        const char *kept = read_end(arena, fd, HISTORY_SIZE_MAX / 2);
        result = file_save(path, (bytes_t){kept, strlen(kept)}, err);
    }
    file_close(&fd);
    file_close(&lock);
    buf_free(&line);
    return result;
}
