/* The processes of one keeper, as /proc shows them: those in its session, and all their
 * descendants, whatever group or session those have moved to. It needs only libc. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* When a process started, which tells it from a later one with its pid. 0 if there is none. */
int64_t tree_born(pid_t pid);

/* The next two signal a keeper's processes but not the `leader`, which may be dead. */

/* Sends SIGTERM, and SIGCONT for stopped processes, to all but one group, which may be 0. */
void tree_terminate(pid_t leader, pid_t spared_group);

/* Sends SIGKILL, and returns how many processes were alive. */
size_t tree_kill(pid_t leader);
