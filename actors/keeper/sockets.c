#include "actors/keeper/sockets.h"

#include "proto/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Makes the socket for one call. It reads only the call's integer arguments, which the command
 * cannot change meanwhile. */
static void answer(int listener, const struct seccomp_notif *call, bool is_apart)
{
    int type = (int)call->data.args[1];
    errno = EACCES;
    int fd = is_apart ? socket(AF_UNIX, type, (int)call->data.args[2]) : -1;
    struct seccomp_notif_addfd result = {.id = call->id,
                                         .flags = SECCOMP_ADDFD_FLAG_SEND,
                                         .srcfd = (uint32_t)fd,
                                         .newfd_flags = type & SOCK_CLOEXEC ? O_CLOEXEC : 0};
    if (fd < 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &result) < 0)
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
              &(struct seccomp_notif_resp){.id = call->id, .error = -errno});
    file_close(&fd);
}

void sockets_serve(int listener)
{
    if (fork() != 0)
        return;
    /* The child closes all else, above all the claim, whose lock would outlive the keeper. */
    listener = dup2(listener, STDIN_FILENO);
    closefrom(STDERR_FILENO + 1);
    bool is_apart = false;
    for (struct pollfd ready = {listener, POLLIN, 0};
         poll(&ready, 1, -1) > 0 && ready.revents & POLLIN;) {
        is_apart = is_apart || unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0;
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
            answer(listener, &call, is_apart);
    }
    _exit(EXIT_SUCCESS);
}
