/* The machine's clocks. Handlers do not call these: they get the time from their peer. */
#pragma once

#include <stdint.h>

#define SECOND_MS INT64_C(1000)

/* Unix time, for what is stored or shown. */
int64_t clock_wall_ms(void);

/* Monotonic time, for timeouts. It stands still while the machine is suspended. */
int64_t clock_steady_ms(void);
