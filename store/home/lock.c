#include "store/home/lock.h"

#include "proto/base/clock.h"
#include "proto/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { RETRY_US = 2000 };

int lock_take(const char *path, int64_t timeout_ms, err_t *err)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int64_t deadline = clock_steady_ms() + timeout_ms;
    while (fd >= 0) {
        if (fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
            return fd;
        if (errno != EAGAIN || clock_steady_ms() >= deadline)
            break;
        usleep(RETRY_US);
    }
    err_errno(err, "cannot lock %s", path);
    file_close(&fd);
    return -1;
}

pid_t lock_holder(const char *path)
{
    struct flock lock = {.l_type = F_WRLCK};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool held = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    file_close(&fd);
    return held && lock.l_pid > 0 ? lock.l_pid : 0;
}
