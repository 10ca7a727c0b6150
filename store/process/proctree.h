/* The processes of one keeper, as /proc shows them: those in its session, and all their
 * descendants, whatever group or session those have moved to. It needs only libc. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* When a process started, which tells it from a later one with its pid. 0 if there is none. */
int64_t tree_born(pid_t pid);

/* These leave out the leader, who may be dead, and read all of /proc. */

/* SIGTERM, and SIGCONT so that it is heard, to all but one group, which may be 0. */
void tree_terminate(pid_t leader, pid_t spared_group);

/* SIGKILL. Gives how many were alive. */
size_t tree_kill(pid_t leader);
