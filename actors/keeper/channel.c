#include "actors/keeper/channel.h"

#include <string.h>
#include <sys/socket.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} control_t;

int channel_open(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

bool channel_send(int channel, message_t message, int fd)
{
    control_t control = {.bytes = {0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){&message, sizeof message}, .msg_iovlen = 1};
    if (fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
        packet.msg_control = &control;
        packet.msg_controllen = sizeof control;
    }
    return sendmsg(channel, &packet, MSG_NOSIGNAL) > 0;
}

bool channel_receive(int channel, message_t *message, int *fd)
{
    control_t control;
    struct msghdr packet = {.msg_iov = &(struct iovec){message, sizeof *message},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    *fd = -1;
    if (recvmsg(channel, &packet, MSG_CMSG_CLOEXEC) != sizeof *message)
        return false;
    if (CMSG_FIRSTHDR(&packet))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return true;
}
