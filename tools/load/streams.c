/* Many sessions stream at once, and a client follows each of them live. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "tools/load/scenario.h"

#include <inttypes.h>
#include <sys/param.h>

enum { SETTLE_MS = 1500, WINDOW_MS = 5000 };

static const char *named(int64_t executors, const char *figure)
{
    return arena_printf(rig.arena, "%" PRId64 " executor%s: %s", executors,
                        executors == 1 ? "" : "s", figure);
}

static void report_shares(int64_t executors, const gauge_t *before, const gauge_t *after)
{
    double all = gauge_load(before, after, ""), rest = 100;
    FIGURE(named(executors, "CPU of the host, % of a core"), all);
    LIST_EACH (process, &after->processes) {
        const char *name = process->name;
        if (!text_equal(name, NAME_BROKER) && !text_equal(name, NAME_REGISTRY) &&
            !text_starts(name, NAME_EXECUTOR))
            continue;
        double share = 100 * gauge_load(before, after, name) / all;
        FIGURE(named(executors, arena_printf(rig.arena, "share of %s, %%", name)), share);
        rest -= share;
    }
    FIGURE(named(executors, "share of all the others, %"), rest);
}

static double generator_cpu_ms(void)
{
    return gauge_process("model", rig.model).cpu_ms + gauge_process("load", getpid()).cpu_ms;
}

static void stream(int64_t size, int64_t executors)
{
    rig_up(executors);
    samples_t delays = {0};
    drive_t streams = {.turns = size, .model = MODEL_STREAMS, .width = size, .until = EVENT_TEXT};
    drive_start(&streams);
    rig_wait(SETTLE_MS);

    double generator_ms = generator_cpu_ms();
    gauge_t before = gauge_host();
    rig_wait(SETTLE_MS); /* for the tokens that have waited while this process read the gauges */
    streams.delays = &delays;
    double start_ms = rig_now_ms();
    do
        rig_wait(WINDOW_MS);
    while (!delays.count);
    double rate = (double)delays.count * SECOND_MS / (rig_now_ms() - start_ms);
    gauge_t after = gauge_host();
    generator_ms = generator_cpu_ms() - generator_ms;
    drive_stop(&streams);
    rig_clear();

    FIGURE(named(executors, "tokens a second"), rate,
           .at_least = 0.98 * (double)size * MODEL_TOKENS_PER_S);
    FIGURE(named(executors, "median delay added, ms"), samples_median(&delays));
    FIGURE(named(executors, "p99 delay added, ms"), samples_percentile(&delays, 99), .at_most = 50);
    FIGURE(named(executors, "memory of the host, MB"), gauge_sum(&after, "").pss_mb,
           .at_most = 200);
    FIGURE(named(executors, "CPU of the model and the client, % of a core"),
           100 * generator_ms / (after.at_ms - before.at_ms));
    report_shares(executors, &before, &after);
    double serial =
        MAX(gauge_load(&before, &after, NAME_BROKER), gauge_load(&before, &after, NAME_REGISTRY));
    FIGURE(named(executors, "streams that the serial share could carry"),
           rate / MODEL_TOKENS_PER_S * 100 / serial);
}

static void run(int64_t size)
{
    for (int64_t executors = rig.smoke ? 2 : 1; executors <= (rig.smoke ? 2 : 4); executors *= 2)
        stream(size, executors);
}

const scenario_t scenario_streams = {"streams", "sessions at 50 tokens a second", 1000, 3, run};
