/* Many sessions stream at once, and a client follows each of them live. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "tests/bench/reader.h"
#include "tests/bench/scenario.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    SETTLE_MS = 1500,
    WINDOW_MS = 5000,
    DELAY_MAX_MS = 100,
    /* Longer than an executor's round, so the floor reads no more often than a host does. */
    FLOOR_ROUND_MS = 40,
};

/* One window of measurement, taken once the streams have settled. */
typedef struct {
    samples_t delays;
    double rate;           /* of tokens, a second */
    double generator_load; /* of the model and this process, as a percentage of a core */
    gauge_t before;
    gauge_t after;
} window_t;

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

/* The reader of the streams adds each token's age to `*delays`, which is set as the window opens.
 */
static void watch(window_t *self, samples_t **delays)
{
    rig_wait(SETTLE_MS);
    double generator_ms = generator_cpu_ms();
    self->before = gauge_host();
    rig_wait(SETTLE_MS); /* for the tokens that have waited while this process read the gauges */
    *delays = &self->delays;
    double start_ms = rig_now_ms();
    rig_wait_for_any(WINDOW_MS, &self->delays.count, "a token");
    self->rate = (double)self->delays.count * SECOND_MS / (rig_now_ms() - start_ms);
    self->after = gauge_host();
    self->generator_load =
        100 * (generator_cpu_ms() - generator_ms) / (self->after.at_ms - self->before.at_ms);
}

/* This process reads the streams itself. An idle host is up only for the rig's loop and gauges. */
static void measure_floor(int64_t size)
{
    rig_up(1);
    window_t window = {0};
    samples_t *delays = NULL;
    reader_t *reader = reader_new(size, FLOOR_ROUND_MS, &delays);
    watch(&window, &delays);
    reader_destroy(&reader);
    rig_clear();
    FIGURE("floor: tokens a second", window.rate);
    FIGURE("floor: p99 delay added, ms", samples_percentile(&window.delays, 99));
    FIGURE("floor: CPU of the model and libcurl, % of a core", window.generator_load);
}

static void stream(int64_t size, int64_t executors)
{
    rig_up(executors);
    window_t window = {0};
    drive_t streams = {.turns = size, .model = MODEL_STREAMS, .width = size, .until = EVENT_TEXT};
    drive_start(&streams);
    watch(&window, &streams.delays);
    drive_stop(&streams);
    rig_clear();

    const gauge_t *before = &window.before, *after = &window.after;
    FIGURE(named(executors, "tokens a second"), window.rate,
           .at_least = 0.98 * (double)size * MODEL_TOKENS_PER_S);
    FIGURE(named(executors, "median delay added, ms"), samples_median(&window.delays));
    FIGURE(named(executors, "p99 delay added, ms"), samples_percentile(&window.delays, 99),
           .at_most = DELAY_MAX_MS);
    FIGURE(named(executors, "memory of the host, MB"), gauge_sum(after, "").pss_mb, .at_most = 200);
    FIGURE(named(executors, "CPU of the model and the client, % of a core"), window.generator_load);
    report_shares(executors, before, after);
    double serial =
        MAX(gauge_load(before, after, NAME_BROKER), gauge_load(before, after, NAME_REGISTRY));
    FIGURE(named(executors, "streams that the serial share could carry"),
           window.rate / MODEL_TOKENS_PER_S * 100 / serial);
}

static void run(int64_t size)
{
    measure_floor(size);
    for (int64_t executors = rig.smoke ? 2 : 1; executors <= (rig.smoke ? 2 : 4); executors *= 2)
        stream(size, executors);
}

const scenario_t scenario_streams = {"streams", "sessions at 50 tokens a second", 1000, 3, run};
