/* fcntl locks: the kernel's own word on which process holds a name. A lock ends with its holder,
 * is not inherited, and leaves nothing to clean up. */
#pragma once

#include "proto/base/err.h"

#include <stdint.h>
#include <sys/types.h>

/* The descriptor that holds the lock until it is closed, or -1. If another process holds it for
 * all of `patience_ms`, err->number is EAGAIN. */
int lock_take(const char *path, int64_t patience_ms, err_t *err);

/* The holder's pid, or 0. Never ask about a lock of your own: closing any descriptor drops it. */
pid_t lock_holder(const char *path);
