/* Unix sockets for a command on the user's network, where the kernel's Landlock cannot keep it from
 * the abstract ones. An abstract name is looked up in the network namespace in which the socket was
 * made, and a path in the caller's file system. So seccomp hands each socket(AF_UNIX) to a process
 * that makes it in an empty namespace. */
#pragma once

/* Starts that process, which serves this seccomp listener until the sandbox has gone. Without it
 * the calls fail. */
void sockets_serve(int listener);
