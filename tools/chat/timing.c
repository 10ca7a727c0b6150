#include "tools/chat/timing.h"

#include "proto/base/clock.h"

#include <sys/param.h>

enum { MINUTE_S = 60, HOUR_S = 60 * MINUTE_S };

const char *timing_so_far(arena_t *arena, int64_t ms)
{
    int seconds = (int)(MAX(ms, 0) / SECOND_MS);
    if (seconds < MINUTE_S)
        return arena_printf(arena, "%ds", seconds);
    if (seconds < HOUR_S)
        return arena_printf(arena, "%dm %02ds", seconds / MINUTE_S, seconds % MINUTE_S);
    return arena_printf(arena, "%dh %02dm", seconds / HOUR_S, seconds % HOUR_S / MINUTE_S);
}

const char *timing_taken(arena_t *arena, int64_t ms)
{
    if (ms < SECOND_MS)
        return arena_printf(arena, "%dms", (int)MAX(ms, 0));
    return ms < 10 * SECOND_MS ? arena_printf(arena, "%.1fs", (double)ms / SECOND_MS)
                               : timing_so_far(arena, ms);
}
