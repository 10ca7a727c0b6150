/* A process's own log: timed lines on stderr. It is for faults, and holds no user's text or key. */
#pragma once

#include "proto/base/mem.h"

enum { LOG_STAMP_SIZE = sizeof "2000-01-01T00:00:00Z " - 1 };

enum { LOG_SIZE_MAX = MIB };

PRINTF_LIKE(1) void log_line(const char *format, ...);

/* Tells the log which file stderr appends to, or NULL for none. The path is borrowed. log_line and
 * log_trim then cut that file to its latest lines when it nears LOG_SIZE_MAX. */
void log_bound(const char *path);

/* Enforces the size limit on what libraries, assertions and earlier processes have written. */
void log_trim(void);
