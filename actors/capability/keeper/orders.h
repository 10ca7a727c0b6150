/* What a keeper is told. It comes as its environment, where a name may repeat, so that the
 * command's own variables cannot affect the keeper, `ps` shows no secret, and a `pkill -f` that is
 * meant for the command does not match it. Its stdin is the command's, unless that starts ahead. */
#pragma once

#include <limits.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>

#define ORDER_ARGUMENT "argument=" /* the command's, in order */
#define ORDER_VARIABLE "variable=" /* NAME=value */
#define ORDER_FOLDER "folder="
#define ORDER_UMASK "umask="   /* in octal; the usual one if it is not set */
#define ORDER_NOFILE "nofile=" /* the soft limit on open files; likewise */
#define ORDER_STREAM "stream=" /* the folder of a protocol stream, if the command speaks one */
#define ORDER_BELL "bell="     /* a FIFO, to which it writes its pid when there is news */
#define ORDER_AHEAD "ahead="   /* if set, the program starts at once, and waits for its input */

/* These come later, with the claim. */
#define ORDER_OUTPUT "output=" /* a file, made when there is something to put in it */
#define ORDER_LIMIT "limit="   /* in milliseconds; 0 for none */
#define ORDER_INPUT "input="   /* for a program that starts ahead */

/* A socket, over which comes the claim, already locked; and then that claim. */
enum { CLAIM_FD = 3 };

/* The message that carries it, and the later orders with a NUL after each. */
typedef struct {
    struct msghdr message;
    struct iovec part;
    char orders[PATH_MAX + 2 * PIPE_BUF];
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} handover_t;

static inline void handover_init(handover_t *self, int fd)
{
    *self = (handover_t){.message = {.msg_iov = &self->part,
                                     .msg_iovlen = 1,
                                     .msg_control = self->control,
                                     .msg_controllen = sizeof self->control},
                         .part = {self->orders, sizeof self->orders - 1}};
    struct cmsghdr *header = (struct cmsghdr *)self->control;
    *header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
}
