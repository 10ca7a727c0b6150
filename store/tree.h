/* The processes of one keeper, as /proc shows them: those in its session, and all their
 * descendants, whatever group or session those have moved to. It needs only libc. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* When a process started, which tells it from a later one with its pid. 0 if there is none. */
int64_t tree_born(pid_t pid);

/* Signals all the tree but its leader, who may be dead. Gives how many of them were alive. */
size_t tree_signal(pid_t leader, int number);
