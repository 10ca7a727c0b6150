/* A process's own log: timed lines on stderr. It is for faults, and holds no user's text or key. */
#pragma once

#include "proto/base/mem.h"

enum { LOG_STAMP_SIZE = sizeof "2000-01-01T00:00:00Z " - 1 };

/* If stderr is a file that has grown past its bound, it starts over. */
PRINTF_LIKE(1) void log_line(const char *format, ...);
