#include "broker/descriptors.h"

#include "proto/os/file.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OWN_COUNT = 8, SPARE_COUNT_MAX = 256 };

/* Descriptors are allocated lowest first, so one at or above this number means that few are
 * left. */
static long ceiling(void)
{
    return sysconf(_SC_OPEN_MAX) - OWN_COUNT;
}

size_t descriptors_for_peers(void)
{
    arena_t *arena = arena_new();
    long left = MAX(ceiling() - (long)file_list(arena, "/proc/self/fd").count, 0);
    arena_destroy(&arena);
    return (size_t)(left - MIN(left / 4, SPARE_COUNT_MAX));
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int accept4(int listener, __SOCKADDR_ARG address, socklen_t *restrict size, int flags)
{
    int fd = (int)syscall(SYS_accept4, listener, address, size, flags);
    if (fd < ceiling() && (fd >= 0 || errno != EMFILE))
        return fd;
    file_close(&fd);
    errno = ECONNABORTED; /* which libzmq takes as a peer that has given up */
    return -1;
}
