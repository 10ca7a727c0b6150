/* Messages between a keeper and its own processes, each of which may carry a descriptor. Both ends
 * are the same program, so this is no format. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    /* From process 1 of the sandbox, and to it, in this order. */
    MESSAGE_IPV6,    /* with a new TCP socket of its network, if there is IPv6 */
    MESSAGE_READY,   /* with one for IPv4 */
    MESSAGE_RUN,     /* to it, with a file of the parameters */
    MESSAGE_REFUSED, /* it cannot confine the command, and so has not run it; or else: */
    MESSAGE_SOCKETS, /* with the listener for sockets_serve, if that is needed */
    MESSAGE_STARTED, /* with the command's pidfd */
    MESSAGE_NOTED,   /* to it: the keeper has read the pid, so the command may be reaped */
    MESSAGE_STRAYS,  /* the command has ended, and some of its descendants have not */
    MESSAGE_OVER,    /* none is left */

    MESSAGE_LISTENER, /* from the process that makes those of `ports`, with one */
} message_kind_t;

typedef struct {
    message_kind_t kind;
    int32_t ending; /* as in a claim */
    int32_t code;
} message_t;

/* -1 and errno if it cannot be made. */
int channel_open(int ends[2]);

/* `fd` may be -1. False if the other end has gone. */
bool channel_send(int channel, message_t message, int fd);

/* Waits for a message. *fd is the caller's, or -1. False if the other end has gone. */
bool channel_receive(int channel, message_t *message, int *fd);
