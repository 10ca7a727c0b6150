/* What an idle host and single turns cost, and the least that this machine allows. */
#include "proto/base/clock.h"
#include "proto/os/spawn.h"
#include "store/db/store.h"
#include "tests/bench/scenario.h"

#include <sys/wait.h>

enum { SETTLE_MS = 1500, IDLE_MS = 10000, WIDTH = 32, SESSION_TURN_COUNT = 10, FLOOR_COUNT = 201 };

static void commit(void *store)
{
    err_t err;
    store_put(store, "row", &kind_int64, &(int64_t){model_now_us()});
    if (store_commit(store, &err) != 0)
        rig_fail("%s", err.text);
}

static void ping(void *context)
{
    (void)context;
    rig_ask(NAME_COORDINATOR, (msg_t){.type = MSG_PING});
}

static void start_bash(void *context)
{
    (void)context;
    err_t err;
    pid_t pid = spawn_start(&(spawn_t){.argv = (const char *[]){"bash", "-c", "true", NULL}}, &err);
    if (pid < 0)
        rig_fail("%s", err.text);
    waitpid(pid, NULL, 0);
}

static void floors(void)
{
    err_t err;
    store_t *store =
        store_open(rig_make_folder(ARENA_CONCAT(rig.arena, rig.home.folder, "/floor")), 1, &err);
    if (!store)
        rig_fail("%s", err.text);
    FIGURE("floor: a synced commit, ms", samples_time(FLOOR_COUNT, commit, store));
    store_close(&store);
    FIGURE("floor: a round trip through the broker, ms", samples_time(FLOOR_COUNT, ping, NULL));
    FIGURE("floor: starting bash, ms", samples_time(FLOOR_COUNT, start_bash, NULL));
}

static void idle(void)
{
    rig_wait(SETTLE_MS);
    gauge_t before = gauge_host();
    rig_wait(IDLE_MS);
    gauge_t after = gauge_host();
    FIGURE("idle CPU, % of a core", gauge_load(&before, &after, ""), .at_most = 0.2);
    FIGURE("idle memory, MB", gauge_sum(&after, "").pss_mb);
}

/* Gives the median time of a turn. The first turn of a session does more, and is left out. */
static double trivial_turns(int64_t size)
{
    samples_t times = {0}, commits = {0}, written = {0};
    while ((int64_t)times.count * SESSION_TURN_COUNT < size) {
        const char *session = drive((drive_t){.turns = 1}).session;
        pid_t registry = rig_pid(NAME_REGISTRY);
        double commit_count = gauge_commits(), written_kb = gauge_process("", registry).written_kb;
        drive_t done = drive((drive_t){.turns = SESSION_TURN_COUNT, .session = session});
        samples_add(&times, samples_median(&done.times));
        samples_add(&commits, (gauge_commits() - commit_count) / SESSION_TURN_COUNT);
        samples_add(&written,
                    (gauge_process("", registry).written_kb - written_kb) / SESSION_TURN_COUNT);
    }
    FIGURE("a trivial turn, ms", samples_median(&times));
    FIGURE("commits for a trivial turn", samples_median(&commits), .at_most = 3);
    FIGURE("written to disk for a trivial turn, kB", samples_median(&written));
    return samples_median(&times);
}

static void turns_under_load(int64_t size)
{
    double commit_count = gauge_commits(), start_ms = rig_now_ms();
    drive((drive_t){.turns = size, .width = WIDTH});
    FIGURE("turns a second with 32 sessions", (double)size * SECOND_MS / (rig_now_ms() - start_ms));
    FIGURE("commits for one of those", (gauge_commits() - commit_count) / (double)size,
           .at_most = 1);
}

static void run(int64_t size)
{
    rig_up(EXECUTOR_COUNT_DEFAULT);
    idle();
    double trivial_ms = trivial_turns(size);
    drive_t shell = drive((drive_t){.turns = size / 4,
                                    .model = MODEL_RUNS,
                                    .mode = MODE_AUTO,
                                    .session_length = SESSION_TURN_COUNT});
    FIGURE("a step with a shell call, ms", samples_median(&shell.times) - trivial_ms);
    turns_under_load(5 * size);
    floors();
}

const scenario_t scenario_basics = {"basics", "turns that are timed", 1000, 4, run};
