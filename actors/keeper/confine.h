/* The limits that go on last, from inside the sandbox: seccomp, and Landlock where there is one. */
#pragma once

#include <linux/filter.h>

/* filters/main.c makes these during the build, and says what they refuse. */
extern const struct sock_fprog filter_usual, filter_unix_sockets;

/* Applies them to this process and all that it starts. *listener is for sockets_serve, or -1 if
 * that is not needed. -1 and errno if it cannot. */
int confine_self(int *listener);
