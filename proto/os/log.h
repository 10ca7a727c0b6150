/* A process's own log: timed lines on stderr. It is for faults, and holds no user's text or key. */
#pragma once

#include "proto/base/mem.h"

enum { LOG_STAMP_SIZE = sizeof "2000-01-01T00:00:00Z " - 1 };

enum { LOG_SIZE_MAX = MIB };

PRINTF_LIKE(1) void log_line(const char *format, ...);

/* Says that stderr appends to this file, whose name is borrowed, or with NULL no longer. From then
 * on, log_line and log_trim cut it to its latest lines when it nears its bound. */
void log_bound(const char *path);

/* For what libraries, assertions and earlier processes have written. */
void log_trim(void);
