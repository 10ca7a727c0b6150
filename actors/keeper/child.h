/* The command's first process, which the keeper starts, or in the sandbox process 1. */
#pragma once

#include "store/process/claim.h"

#include <sys/types.h>

enum { STDIO_COUNT = 3 };

/* Starts what the parameters name, in a group of its own. Gives the errno, or 0. */
int child_start(pid_t *pid, const int stdio[STDIO_COUNT]);

/* What a status from waitpid says. */
ending_t child_ending(int status, int32_t *code);

/* Whether a SIGTERM waits for this keeper, which has not yet reached its loop. */
bool child_is_unwanted(void);
