#include "actors/capability/files/regular.h"

#include "proto/os/file.h"
#include "proto/os/nofollow.h"

#include <errno.h>
#include <fcntl.h>

static int check_kind(const place_t *place, const struct stat *info, err_t *err)
{
    if (S_ISREG(info->st_mode))
        return 0;
    if (S_ISDIR(info->st_mode))
        return err_set(err, "%s is a folder, not a file. read lists what is in it.", place->name);
    return err_set(err, "%s is a pipe, a socket or a device, not a regular file.", place->name);
}

int regular_open(const place_t *place, struct stat *info, err_t *err)
{
    if (stat(place->real, info) != 0)
        return err_errno(err, "Cannot open %s", place->name);
    if (check_kind(place, info, err) != 0)
        return -1;
    int fd = nofollow_open(place->real, O_RDONLY);
    if (fd < 0)
        return err_errno(err, "Cannot open %s", place->name);
    if (fstat(fd, info) != 0 || check_kind(place, info, err) != 0) {
        close(fd);
        return err_set(err, "%s changed as it was opened. Try again.", place->name);
    }
    return fd;
}

int regular_load(arena_t *arena, const place_t *place, struct stat *info, bytes_t *content,
                 err_t *err)
{
    int fd = regular_open(place, info, err);
    if (fd < 0)
        return -1;
    int result = info->st_size > CHANGED_SIZE_MAX
                     ? err_set(err, "%s is over the limit of %d MiB. Change it with a command.",
                               place->name, CHANGED_SIZE_MAX / MIB)
                     : file_read_fd(arena, fd, place->name, CHANGED_SIZE_MAX, content, err);
    close(fd);
    return result;
}

int64_t regular_stamp(const struct stat *info)
{
    /* The clock of a file system is coarse, so the size and the inode help. */
    uint64_t stamp = (uint64_t)info->st_ctim.tv_sec * 1000000000 + (uint64_t)info->st_ctim.tv_nsec;
    stamp = (stamp * 31 + (uint64_t)info->st_size) * 31 + info->st_ino;
    return (int64_t)(stamp % INT32_MAX) + 1;
}

bytes_t regular_without_bom(bytes_t content)
{
    size_t mark = strlen("\uFEFF");
    bool marked = content.size >= mark && memcmp(content.data, "\uFEFF", mark) == 0;
    return marked ? (bytes_t){content.data + mark, content.size - mark} : content;
}
