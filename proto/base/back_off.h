/* Exponential back-off between retries. */
#pragma once

#include <stdint.h>

/* `first_ms`, doubled for each earlier failure, up to `max_ms`. */
static inline int64_t back_off_ms(int64_t first_ms, int64_t max_ms, int failure_count)
{
    while (failure_count-- > 0 && first_ms < max_ms)
        first_ms *= 2;
    return first_ms < max_ms ? first_ms : max_ms;
}
