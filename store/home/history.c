#include "store/home/history.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <errno.h>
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

/* The whole lines among its last `size_max` bytes, or NULL. */
static const char *read_end(arena_t *arena, int fd, off_t size_max, err_t *err)
{
    off_t from = MAX(lseek(fd, 0, SEEK_END) - size_max, 0);
    bytes_t end;
    lseek(fd, from, SEEK_SET);
    if (file_read_fd(arena, fd, "the history", 2 * HISTORY_SIZE_MAX, &end, err) != 0)
        return NULL;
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

/* After a failure there are no entries. */
static int read_entries(arena_t *arena, const home_t *home, entry_list_t *entries, err_t *err)
{
    *entries = (entry_list_t){0};
    const char *path = path_in(arena, home);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : err_errno(err, "cannot read %s", path);
    const char *text = read_end(arena, fd, HISTORY_SIZE_MAX, err);
    file_close(&fd);
    if (!text)
        return -1;
    char *rest = arena_strdup(arena, text);
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (*line)
            *LIST_PUSH(arena, entries) = parse(arena, line);
    return 0;
}

str_list_t history_load(arena_t *arena, const home_t *home)
{
    entry_list_t entries;
    read_entries(arena, home, &entries, &(err_t){0});
    str_list_t texts = {0};
    for (size_t i = entries.count - MIN(entries.count, HISTORY_COUNT_MAX); i < entries.count; i++)
        if (entries.items[i].text)
            *LIST_PUSH(arena, &texts) = entries.items[i].text;
    return texts;
}

str_list_t history_sessions(arena_t *arena, const home_t *home)
{
    entry_list_t entries;
    read_entries(arena, home, &entries, &(err_t){0});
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

/* The entries that stay when these sessions go. A first prompt is noted before its session exists,
 * and again after. A line that cannot be read is never shown, and may be anybody's. */
static entry_list_t survivors(arena_t *arena, const entry_list_t *entries,
                              const str_list_t *sessions)
{
    str_list_t erased = {0};
    LIST_EACH (entry, entries)
        if (entry->text && entry->session && str_list_has(sessions, entry->session))
            *LIST_PUSH(arena, &erased) = entry->text;
    entry_list_t kept = {0};
    LIST_EACH (entry, entries)
        if (entry->text && !(entry->session ? str_list_has(sessions, entry->session)
                                            : str_list_has(&erased, entry->text)))
            *LIST_PUSH(arena, &kept) = *entry;
    return kept;
}

static int save_entries(const char *path, const entry_list_t *entries, err_t *err)
{
    buf_t lines = {0};
    LIST_EACH (entry, entries)
        buf_printf(&lines, "\n%s", entry->line);
    int result = file_save(path, (bytes_t){buf_text(&lines), lines.size}, err);
    buf_free(&lines);
    return result;
}

int history_erase(arena_t *arena, const home_t *home, const str_list_t *sessions, err_t *err)
{
    int lock = take_lock(home);
    entry_list_t entries;
    int result = read_entries(arena, home, &entries, err);
    entry_list_t kept = survivors(arena, &entries, sessions);
    if (kept.count < entries.count)
        result = save_entries(path_in(arena, home), &kept, err);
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
        const char *kept = read_end(arena, fd, HISTORY_SIZE_MAX / 2, err);
        result = kept ? file_save(path, (bytes_t){kept, strlen(kept)}, err) : -1;
    }
    file_close(&fd);
    file_close(&lock);
    buf_free(&line);
    return result;
}
