/* The processes of one keeper, as /proc shows them: those in its session, and all their
 * descendants, whatever group or session those have moved to. It needs only libc. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* When a process started, which tells it from a later one with its pid. 0 if there is none. */
int64_t tree_born(pid_t pid);

typedef struct {
    pid_t pid;
    pid_t parent;
    pid_t thread; /* one that lives, since the first may have ended before the others */
} tree_member_t;

/* All that descend from a living keeper. The cost depends on their number, and not on the
 * machine's, unless the kernel does not list children. The caller frees them. */
tree_member_t *tree_descendants(pid_t root, size_t *count);

/* The next two signal a keeper's processes but not the `leader`, which may be dead. */

/* Sends SIGTERM, and SIGCONT for stopped processes, to all but one group, which may be 0. */
void tree_terminate(pid_t leader, pid_t spared_group);

/* Sends SIGKILL, and returns how many processes were alive. */
size_t tree_kill(pid_t leader);
