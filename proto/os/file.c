#include "proto/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Whoever shares a pipe or socket with this process may have made it non-blocking. */
static ssize_t read_waiting(int fd, void *block, size_t room)
{
    ssize_t size = 0;
    while ((size = TEMP_FAILURE_RETRY(read(fd, block, room))) < 0 && errno == EAGAIN)
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
    return size;
}

int file_read_fd(arena_t *arena, int fd, const char *name, size_t size_max, bytes_t *content,
                 err_t *err)
{
    buf_t all = {0};
    char block[32 * KIB];
    ssize_t size = 0;
    while (all.size <= size_max && (size = read_waiting(fd, block, sizeof block)) > 0)
        buf_add(&all, block, (size_t)size);
    if (size != 0) {
        if (size > 0)
            errno = EFBIG;
        err_errno(err, "cannot read %s", name);
        buf_free(&all);
        return -1;
    }
    *content = buf_finish_bytes(&all, arena);
    return 0;
}

int file_read(arena_t *arena, const char *path, size_t size_max, bytes_t *content, err_t *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return err_errno(err, "cannot read %s", path);
    int result = file_read_fd(arena, fd, path, size_max, content, err);
    close(fd);
    return result;
}

int file_write_fd(int fd, const void *data, size_t size)
{
    for (size_t at = 0; at < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + at, size - at));
        if (written < 0)
            return -1;
        at += (size_t)written;
    }
    return 0;
}

int file_in_memory(bytes_t content)
{
    int fd = memfd_create("troupe", MFD_CLOEXEC);
    if (fd >= 0 && (file_write_fd(fd, content.data, content.size) != 0 || lseek(fd, 0, SEEK_SET)))
        file_close(&fd);
    return fd;
}

int file_append(const char *path, bytes_t content)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    int result = fd < 0 ? -1 : file_write_fd(fd, content.data, content.size);
    int number = errno;
    file_close(&fd);
    errno = number;
    return result;
}

int file_save(const char *path, bytes_t content, err_t *err)
{
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new", path);
    unlink(draft); /* it may be a link that a command has left */
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool saved = fd >= 0 && file_write_fd(fd, content.data, content.size) == 0 && fsync(fd) == 0 &&
                 rename(draft, path) == 0;
    if (!saved) {
        err_errno(err, "cannot write %s", path);
        unlink(draft);
    }
    file_close(&fd);
    return saved ? file_sync_entry(path, err) : -1;
}

int file_remove(const char *path, err_t *err)
{
    if (unlink(path) != 0 && errno != ENOENT)
        return err_errno(err, "cannot remove %s", path);
    /* A file that is missing may have been removed by a process that died before its sync. */
    return file_sync_entry(path, err) == 0 || err->number == ENOENT ? 0 : -1;
}

int file_make_folder(const char *path, mode_t mode, err_t *err)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return 0;
    if (errno == ENOENT && strchr(path, '/')) {
        char *copy = mem_strdup(path);
        int result = file_make_folder(dirname(copy), mode, err);
        free(copy);
        if (result != 0 || mkdir(path, mode) == 0 || errno == EEXIST)
            return result;
    }
    return err_errno(err, "cannot make the folder %s", path);
}

int file_sync_entry(const char *path, err_t *err)
{
    char *copy = mem_strdup(path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result =
        fd >= 0 && fsync(fd) == 0 ? 0 : err_errno(err, "cannot sync the folder of %s", path);
    file_close(&fd);
    free(copy);
    return result;
}

str_list_t file_list(arena_t *arena, const char *folder)
{
    str_list_t names = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            *LIST_PUSH(arena, &names) = arena_strdup(arena, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return names;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *where)
{
    (void)info, (void)type, (void)where;
    remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

char *file_real_folder(arena_t *arena, const char *path, err_t *err)
{
    /* The slash makes realpath refuse what is no folder. */
    char *real = realpath(*path ? arena_printf(arena, "%s/", path) : path, NULL);
    if (!real) {
        err_errno(err, "cannot use the folder %s", path);
        return NULL;
    }
    return arena_adopt(arena, real, free);
}

char *file_parent(arena_t *arena, const char *path)
{
    const char *parent = dirname(arena_strdup(arena, path));
    return arena_copy(arena, parent, strlen(parent));
}

const char *file_below(const char *folder, const char *path)
{
    if (strcmp(folder, path) == 0)
        return ".";
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, size) == 0 && path[size] == '/' ? path + size + 1 : NULL;
}

const char *file_image_type(bytes_t content)
{
    static const struct {
        const char *type;
        size_t offset;
        const char *magic;
    } formats[] = {
        {"image/png", 0, "\x89PNG\r\n\x1a\n"},
        {"image/jpeg", 0, "\xff\xd8\xff"},
        {"image/gif", 0, "GIF87a"},
        {"image/gif", 0, "GIF89a"},
        {"image/webp", 8, "WEBPVP8"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(formats); i++) {
        size_t size = strlen(formats[i].magic);
        if (content.size >= formats[i].offset + size &&
            memcmp(content.data + formats[i].offset, formats[i].magic, size) == 0)
            return formats[i].type;
    }
    return NULL;
}

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void file_raise_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}
