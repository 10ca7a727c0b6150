/* Sessions that grow by a long result at each step, and are never summarised. */
#include "proto/base/hash.h"
#include "tests/bench/scenario.h"

#include <sys/param.h>

enum { RESULT_SIZE = 40 * KIB, SESSION_COUNT = 30, SAMPLE_COUNT = 9 };

static void write_source(void)
{
    buf_t text = {0};
    while (text.size < RESULT_SIZE)
        buf_printf(&text,
                   "    if (size > %zu) return fail(\"the list is too long\", name, size);\n",
                   text.size);
    rig_save(ARENA_CONCAT(rig.arena, rig.work, "/" MODEL_READ_FILE),
             buf_finish_bytes(&text, rig.arena));
}

static reading_t executor(void)
{
    return gauge_process("executor", rig_pid("executor-1"));
}

static int64_t sample_count(void)
{
    return rig.smoke ? 1 : SAMPLE_COUNT;
}

/* A turn is two requests, with a result between them. */
static void time_turns(const char *session, const char *time_name, const char *cpu_name)
{
    int64_t count = sample_count();
    double before_ms = executor().cpu_ms;
    drive_t done = drive((drive_t){count, MODEL_READS, .session = session});
    FIGURE(time_name, samples_median(&done.times) / 2);
    FIGURE(cpu_name, (executor().cpu_ms - before_ms) / (double)(2 * count));
}

static const char *fork_of(const char *session)
{
    msg_t msg = {MSG_FORK,
                 .fork = {hash_random_id(rig.arena, RANDOM_KEY_SIZE), .session = session}};
    const char *copy = NULL;
    while (!copy)
        copy = rig_ask(NAME_REGISTRY, msg).copied.session;
    return copy;
}

/* Each fork waits for a reply that never ends, so the executor has all of them at once. */
static void hold_many(const char *session, int64_t result_count)
{
    drive_t forks[SESSION_COUNT];
    size_t count = rig.smoke ? 2 : SESSION_COUNT;
    for (size_t i = 0; i < count; i++)
        forks[i] = (drive_t){1, MODEL_STREAMS, .session = fork_of(session), .until = EVENT_TEXT};
    double before_mb = executor().peak_mb;
    for (size_t i = 0; i < count; i++) {
        drive_start(&forks[i]);
        drive_stop(&forks[i]);
    }
    double results_mb = (double)count * (double)result_count * RESULT_SIZE / 1e6;
    FIGURE("text read by 30 such sessions, MB", results_mb);
    FIGURE("peak memory of an executor that runs them all, MB", executor().peak_mb);
    FIGURE("its rise, as a multiple of that text", (executor().peak_mb - before_mb) / results_mb,
           .at_most = 1.5);
    for (size_t i = 0; i < count; i++)
        rig_ask(NAME_REGISTRY, (msg_t){MSG_STOP, .stop = {.session = forks[i].session,
                                                          .first = result_count + 1,
                                                          .last = result_count + 1}});
}

static void run(int64_t size)
{
    write_source();
    rig_up(1);
    const char *session = drive((drive_t){1, .model = MODEL_READS}).session;
    time_turns(session, "a step at the start, ms", "CPU of the executor for it, ms");
    int64_t count = MAX(size - 1 - 2 * SAMPLE_COUNT, 1);
    drive((drive_t){count, MODEL_READS, .session = session});
    time_turns(session, "a step at the end, ms", "CPU of the executor for that, ms");
    hold_many(session, 1 + count + 2 * sample_count());
}

const scenario_t scenario_results = {"results", "results of 40 KiB in a session", 270, 1, run};
