/* fcntl locks, by which the kernel knows which process has a name. A lock ends with its process, is
 * not inherited, and leaves nothing to clean up. */
#pragma once

#include "proto/base/err.h"

#include <stdint.h>
#include <sys/types.h>

/* Takes the lock, and returns the descriptor that keeps it until closed, or -1. If another process
 * has it for all of `timeout_ms`, err->number is EAGAIN. */
int lock_take(const char *path, int64_t timeout_ms, err_t *err);

/* The holder's pid, or 0. Never ask about a lock of your own: closing any descriptor drops it. */
pid_t lock_holder(const char *path);
