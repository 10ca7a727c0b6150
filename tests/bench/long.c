/* One long session, which is compacted as it outgrows the model's context. */
#include "tests/bench/scenario.h"

enum { TURN_COUNT = 51, COLD_COUNT = 5 };

static void on_line(void *context, const char *line)
{
    command_t *editor = context;
    if (command_says_loaded(line))
        editor->left = 0;
}

static void load(const char *session)
{
    gauge_t before = gauge_host();
    command_t editor = {.on_line = on_line, .context = &editor};
    double start_ms = rig_now_ms();
    command_load_session(&editor, session);
    rig_await(&editor.left, "the session to load");
    FIGURE("loading it in an editor, ms", rig_now_ms() - start_ms, .growth = GROWTH_LINEAR);
    FIGURE("peak memory of `troupe acp`, MB", gauge_process("acp", editor.pid).peak_mb,
           .growth = GROWTH_FLAT);
    gauge_t after = gauge_host();
    FIGURE("rise of the host's peak memory, MB",
           gauge_sum(&after, "").peak_mb - gauge_sum(&before, "").peak_mb, .growth = GROWTH_FLAT,
           .noise = GAUGE_MAPPED_MB);
    FIGURE("rise of its heap, MB", gauge_sum(&after, "").heap_mb - gauge_sum(&before, "").heap_mb,
           .growth = GROWTH_FLAT, .noise = 1);
    command_stop(&editor);
}

/* Afterwards the executor has loaded libcurl, and does not have the long transcript. */
static void start_over(void)
{
    rig_down();
    rig_up(1);
    drive((drive_t){.turns = 1});
}

static void turn_cold(const char *session)
{
    samples_t times = {0}, cpu = {0};
    for (int i = 0; i < (rig.smoke ? 1 : COLD_COUNT); i++) {
        start_over();
        gauge_t before = gauge_host();
        samples_add(&times, drive_median_ms(1, session));
        gauge_t after = gauge_host();
        samples_add(&cpu, gauge_cpu_ms(&before, &after, ""));
    }
    FIGURE("a new turn on a cold executor, ms", samples_median(&times), .growth = GROWTH_FLAT,
           .noise = 2);
    FIGURE("CPU of the host for that, ms", samples_median(&cpu), .growth = GROWTH_FLAT, .noise = 2);
}

static void run(int64_t size)
{
    rig_up(1);
    const char *session = drive((drive_t){.turns = size}).session;
    /* So that the requests that follow are as long at either size. */
    drive((drive_t){.turns = 1, .session = session, .compact = true});
    FIGURE("a new turn, ms", drive_median_ms(TURN_COUNT, session), .growth = GROWTH_FLAT,
           .noise = 1);
    turn_cold(session);
    start_over();
    load(session);
}

const scenario_t scenario_long = {"long", "turns in one session", 10000, 3, run};
