/* Turn after turn on one host, in several lanes so that it is over in minutes. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "tests/bench/scenario.h"

enum { WIDTH = 16, SESSION_TURN_COUNT = 20, SETTLE_MS = 1500 };

static void run(int64_t size)
{
    rig_up(EXECUTOR_COUNT_DEFAULT);
    gauge_t before = gauge_host();
    double stored_kb = gauge_stored_kb();
    drive((drive_t){.turns = size, .width = WIDTH, .session_length = SESSION_TURN_COUNT});
    double turns = (double)size, taken_ms = rig_now_ms() - before.at_ms;
    rig_wait(SETTLE_MS);
    gauge_t after = gauge_host();

    FIGURE("turns a second", turns * SECOND_MS / taken_ms);
    FIGURE("CPU of the host for a turn, ms", gauge_cpu_ms(&before, &after, "") / turns,
           .growth = GROWTH_FLAT);
    FIGURE("stored for a turn, kB", (gauge_stored_kb() - stored_kb) / turns, .growth = GROWTH_FLAT);
    FIGURE("written to disk for a turn, kB",
           (gauge_sum(&after, NAME_REGISTRY).written_kb -
            gauge_sum(&before, NAME_REGISTRY).written_kb) /
               turns,
           .growth = GROWTH_FLAT);
    LIST_EACH (process, &after.processes) {
        FIGURE(arena_printf(rig.arena, "%s: memory at the end, MB", process->name), process->pss_mb,
               .growth = GROWTH_FLAT,
               .noise = text_equal(process->name, NAME_REGISTRY) ? GAUGE_MAPPED_MB : 1);
        if (text_equal(process->name, NAME_REGISTRY))
            FIGURE(NAME_REGISTRY ": the heap in that, MB", process->heap_mb, .growth = GROWTH_FLAT,
                   .noise = 1);
        FIGURE(arena_printf(rig.arena, "%s: descriptors", process->name), process->descriptors,
               .growth = GROWTH_FLAT);
    }
}

const scenario_t scenario_endurance = {"endurance", "turns in a row", 100000, 40, run};
