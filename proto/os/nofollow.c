#include "proto/os/nofollow.h"

#include "proto/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Opens the first name of *path_p in the folder, which it closes, and moves on to the next name.
 * The flags are for the last name. */
static int step(int folder, const char **path_p, int flags)
{
    char name[NAME_MAX + 2]; /* a name that is too long must still be so when it is cut */
    size_t size = strcspn(*path_p, "/");
    snprintf(name, sizeof name, "%.*s", (int)size, *path_p);
    *path_p += size + strspn(*path_p + size, "/");
    flags = **path_p ? O_PATH | O_DIRECTORY : flags | O_NOCTTY | O_NONBLOCK;
    int fd = openat(folder, size ? name : ".", flags | O_NOFOLLOW | O_CLOEXEC);
    int error = errno;
    close(folder);
    errno = error;
    return fd;
}

int nofollow_open(const char *real, int flags)
{
    const char *rest = real + strspn(real, "/");
    int fd = open("/", O_PATH | O_CLOEXEC);
    if (fd < 0)
        return -1;
    do
        fd = step(fd, &rest, flags);
    while (fd >= 0 && *rest);
    return fd;
}

static void unpin(void *fd)
{
    file_close(fd);
}

const char *nofollow_pin(arena_t *arena, const char *real)
{
    int *folder = arena_alloc(arena, sizeof *folder);
    if ((*folder = nofollow_open(file_parent(arena, real), O_PATH | O_DIRECTORY)) < 0)
        return NULL;
    arena_adopt(arena, folder, unpin);
    return arena_printf(arena, "/proc/self/fd/%d%s", *folder, strrchr(real, '/'));
}

int nofollow_chmod(const char *real, mode_t mode)
{
    arena_t *arena = arena_new();
    const char *pinned = nofollow_pin(arena, real);
    int result = pinned ? fchmodat(AT_FDCWD, pinned, mode, AT_SYMLINK_NOFOLLOW) : -1;
    int error = errno;
    arena_destroy(&arena);
    errno = error;
    return result;
}

struct timespec nofollow_now(bool waits)
{
    struct timespec time;
    if (waits && clock_getres(CLOCK_REALTIME_COARSE, &time) == 0)
        nanosleep(&time, NULL);
    clock_gettime(CLOCK_REALTIME_COARSE, &time);
    return time;
}

static bool has_changed(const struct stat *info, struct timespec since)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec at = info->st_ctim;
    /* A time in the future is from a clock that has been set back, or from a server's. */
    return at.tv_sec <= now.tv_sec + 1 &&
           (at.tv_sec != since.tv_sec ? at.tv_sec > since.tv_sec : at.tv_nsec >= since.tv_nsec);
}

/* Linking or renaming a file changes the ctime of both the file and its folder, and no program can
 * set a ctime back. */
bool nofollow_is_settled(int folder, const char *path, struct timespec since)
{
    int fd = fcntl(folder, F_DUPFD_CLOEXEC, 0);
    bool is_settled = true;
    while (is_settled && *path) {
        struct stat above;
        struct stat info;
        is_settled = fstat(fd, &above) == 0 && (fd = step(fd, &path, O_PATH)) >= 0 &&
                     fstat(fd, &info) == 0 &&
                     !(has_changed(&above, since) && has_changed(&info, since));
    }
    file_close(&fd);
    return is_settled;
}
