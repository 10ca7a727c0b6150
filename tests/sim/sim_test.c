/* SIM_SCHEDULES=N runs more than the usual number, and SIM_FROM=N starts at a later seed.
 * SIM_SEED=N replays one, with a trace. */
#include "proto/base/number.h"
#include "tests/sim/sim.h"
#include "tests/support/support.h"

#include <malloc.h>

enum { FULL_COUNT = 2000, SEARCH_COUNT_MAX = 6000, SHARE_COUNT = 2 };
#ifdef __SANITIZE_ADDRESS__
enum { SCHEDULE_COUNT = 600 }; /* each takes four times as long */
#else
enum { SCHEDULE_COUNT = FULL_COUNT };
#endif

static uint64_t setting(const char *name, int64_t min, int64_t fallback)
{
    const char *text = getenv(name);
    int64_t value = fallback;
    cr_assert(!text || number_parse(text, min, INT64_MAX, &value),
              "%s is \"%s\", and must be a whole number from %d", name, text, (int)min);
    return (uint64_t)value;
}

static bool has_reached_all(void)
{
    bool all = true;
#define NOTE_REACHED(name) all &= tally.name > 0;
    TALLIES(NOTE_REACHED)
    return all;
}

/* The seeds are divided into shares, so that the tests run them side by side. */
static void run_share(uint64_t share)
{
    /* LMDB callocs 2 MiB for each store that it opens, and touches little of that. By default glibc
     * soon takes such blocks from the heap, and clears them. */
    mallopt(M_MMAP_THRESHOLD, 512 * KIB);
    mallopt(M_TRIM_THRESHOLD, 64 * MIB);
    /* Each entry of PATH is resolved for each git and each command. */
    setenv("PATH", "/usr/bin", true);
    if (getenv("SIM_SEED")) {
        if (share == 0)
            sim_run(setting("SIM_SEED", 0, 0), true);
        return;
    }
    uint64_t first = setting("SIM_FROM", 0, 0);
    uint64_t total = setting("SIM_SCHEDULES", 1, SCHEDULE_COUNT);
    uint64_t count = share;
    for (; count < total; count += SHARE_COUNT)
        sim_run(first + count, false);

    /* A short run may miss the rare cases. */
    if (total < FULL_COUNT)
        return;
    /* Any change of the code deals each seed another schedule, so even a usual run may miss one by
     * chance. It then goes on, and fails only for a case that is out of reach. */
    for (; count < SEARCH_COUNT_MAX && !has_reached_all(); count += SHARE_COUNT)
        sim_run(first + count, false);
#define ASSERT_REACHED(name)                                                                       \
    cr_log_info(#name ": %ld", tally.name);                                                        \
    cr_expect_gt(tally.name, 0, "no schedule had any " #name);
    TALLIES(ASSERT_REACHED)
}

/* No time limit of their own, since the number of schedules has none; each schedule has one. */
Test(sim, the_guarantees_hold_in_the_even_schedules)
{
    run_share(0);
}

Test(sim, the_guarantees_hold_in_the_odd_schedules)
{
    run_share(1);
}

Test(sim, a_seed_replays_its_schedule, .timeout = 120)
{
    tally_t tallies[2];
    int64_t ends_ms[2];
    for (int round = 0; round < 2; round++) {
        tally = (tally_t){0};
        ends_ms[round] = 0;
        for (uint64_t seed = 0; seed < 10; seed++)
            ends_ms[round] += sim_run(seed, false);
        tallies[round] = tally;
    }
    cr_assert_eq(ends_ms[0], ends_ms[1]);
    cr_assert_arr_eq(&tallies[0], &tallies[1], sizeof tally);
}
