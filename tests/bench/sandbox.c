/* What the sandbox adds to a command, and to a host that is idle afterwards. */
#include "proto/os/file.h"
#include "store/process/bubblewrap.h"
#include "tests/bench/scenario.h"

#include <stdio.h>
#include <sys/param.h>

enum { ADDED_MS_MAX = 10, ROUND_TURN_COUNT = 10, SETTLE_MS = 3000 };

static const char *make_repository(void)
{
    const char *folder = arena_printf(rig.arena, "%s/repository", rig.folder);
    file_remove_tree(folder);
    rig_save(ARENA_CONCAT(rig.arena, folder, "/file"), (bytes_t){"text\n", strlen("text\n")});
    RUN("git", "-C", folder, "init");
    RUN("git", "-C", folder, "add", "file");
    RUN("git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit",
        "--message=first");
    return folder;
}

/* Turns with and without the sandbox alternate, so that a change in the machine's speed falls on
 * both. */
static double added_ms(drive_t plan, int64_t size)
{
    samples_t times[2] = {0};
    plan.turns = MIN(size, ROUND_TURN_COUNT);
    for (int64_t round = 0; round < 2 * (size / plan.turns); round++) {
        plan.sandboxed = round % 2;
        drive_t done = drive(plan);
        LIST_EACH (time, &done.times)
            samples_add(&times[plan.sandboxed], *time);
    }
    return samples_median(&times[true]) - samples_median(&times[false]);
}

/* Bubblewrap by itself, with none of the mounts that the bounds need. */
static void run_bubblewrap(void *context)
{
    (void)context;
    err_t err;
    if (bubblewrap_check(rig.arena, &err) != 0)
        rig_fail("%s", err.text);
}

/* The registry is left out: it has no part in a sandbox, and any turn grows its mapped store. */
static double idle_mb(void)
{
    rig_wait(SETTLE_MS);
    gauge_t host = gauge_host();
    return gauge_sum(&host, "").pss_mb - gauge_sum(&host, NAME_REGISTRY).pss_mb;
}

static void run(int64_t size)
{
    rig_up(EXECUTOR_COUNT_DEFAULT);
    err_t err;
    if (bubblewrap_check(rig.arena, &err) != 0) {
        fprintf(stderr, "bench: the sandbox's cost is left out: %s\n", err.text);
        FIGURE("left out, since bubblewrap cannot run here: turns", (double)size);
        return;
    }
    /* Each executor loads libcurl now, so that its memory is not counted as the sandbox's. */
    drive_t plan = {size, MODEL_RUNS, 2 * EXECUTOR_COUNT_DEFAULT, .mode = MODE_AUTO,
                    .folder = make_repository()};
    drive(plan);
    plan.width = 1;
    double bare_mb = idle_mb(), bare_count = gauge_process_count();

    FIGURE("added to the first command of a turn, ms", added_ms(plan, size),
           .at_most = ADDED_MS_MAX);
    plan.session_length = 1;
    FIGURE("added to the first command of a session, ms", added_ms(plan, (size + 1) / 2),
           .at_most = ADDED_MS_MAX);
    FIGURE("floor: bubblewrap and sh alone, ms", samples_time((int)size, run_bubblewrap, NULL));

    FIGURE("idle memory less the registry, before any sandbox, MB", bare_mb);
    FIGURE("the same afterwards, MB", idle_mb(), .at_most = bare_mb + GAUGE_MAPPED_MB,
           .growth = GROWTH_FLAT);
    FIGURE("processes before any sandbox", bare_count);
    FIGURE("processes afterwards", gauge_process_count(), .at_most = bare_count);
}

const scenario_t scenario_sandbox = {"sandbox", "turns in the sandbox", 200, 2, run};
