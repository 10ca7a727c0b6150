#include "store/home/history.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

typedef struct {
    const char *line;
    const char *session;
    const char *text;
} entry_t;
typedef LIST_OF(entry_t) entry_list_t;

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

/* `text` is NULL for a line that cannot be read. */
static entry_t parse(arena_t *arena, const char *line)
{
    json_object *json = NULL;
    if (json_parse(arena, line, strlen(line), &json, &(err_t){0}) != 0)
        return (entry_t){.line = line};
    return json_is(json, json_type_string)
               ? (entry_t){line, .text = json_object_get_string(json)}
               : (entry_t){line, json_str(json, "session"), json_str(json, "text")};
}

static entry_list_t read_entries(arena_t *arena, const home_t *home)
{
    int fd = open(path_in(arena, home), O_RDONLY | O_CLOEXEC);
    char *rest = arena_strdup(arena, fd < 0 ? "" : read_end(arena, fd, HISTORY_SIZE_MAX));
    file_close(&fd);
    entry_list_t entries = {0};
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            *LIST_PUSH(arena, &entries) = parse(arena, line);
    return entries;
}

str_list_t history_load(arena_t *arena, const home_t *home)
{
    entry_list_t entries = read_entries(arena, home);
    str_list_t texts = {0};
    for (size_t i = entries.count - MIN(entries.count, HISTORY_COUNT_MAX); i < entries.count; i++)
        if (entries.items[i].text)
            *LIST_PUSH(arena, &texts) = entries.items[i].text;
    return texts;
}

str_list_t history_sessions(arena_t *arena, const home_t *home)
{
    entry_list_t entries = read_entries(arena, home);
    str_list_t sessions = {0};
    LIST_EACH (entry, &entries)
        if (entry->session)
            str_list_add(&sessions, entry->session, arena);
    return sessions;
}

/* The lock is on the folder, since the file is replaced when it is cut. */
static int take_lock(const home_t *home)
{
    int lock = open(home->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    return lock;
}

int history_erase(arena_t *arena, const home_t *home, const str_list_t *sessions, err_t *err)
{
    int lock = take_lock(home);
    entry_list_t entries = read_entries(arena, home);
    buf_t kept = {0};
    LIST_EACH (entry, &entries)
        if (entry->session && !str_list_has(sessions, entry->session))
            buf_printf(&kept, "\n%s", entry->line);
    const char *path = path_in(arena, home);
    int result = file_exists(path) ? file_save(path, (bytes_t){kept.data, kept.size}, err) : 0;
    buf_free(&kept);
    file_close(&lock);
    return result;
}

int history_append(arena_t *arena, const home_t *home, const char *session, const char *text,
                   err_t *err)
{
    if (strlen(text) > HISTORY_ENTRY_SIZE_MAX)
        return 0;
    /* A line starts with its newline, so that one that was cut short spoils no other. */
    buf_t line = {0};
    if (session)
        json_format(&line, "\n{'session':%s,'text':%s}", session, text);
    else
        json_format(&line, "\n%s", text);
    int lock = take_lock(home);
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
