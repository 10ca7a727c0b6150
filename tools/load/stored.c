/* A host with a long past, beside an empty one. The past is forks of a session that really ran. */
#include "proto/base/hash.h"
#include "tools/load/scenario.h"

enum {
    SESSION_TURN_COUNT = 20, /* of five events each */
    FORK_WIDTH = 128,
    RESTART_COUNT = 7,
    TURN_COUNT = 101,
    LATER_TURN_COUNT = 2000, /* enough to use up the pages that the filling has freed */
    AT_ONCE_MS = 100,
};

typedef struct {
    const char *source;
    int64_t unsent;
    int64_t left;
} filling_t;

typedef struct {
    filling_t *filling;
    request_t request;
} forker_t;

typedef struct {
    double start_ms;
    double recovery_ms;
    double first_turn_ms;
    double turn_ms;
    double memory_mb;
} costs_t;

static void fork_next(forker_t *self);

static void on_forked(void *context, const envelope_t *in)
{
    forker_t *self = context;
    if (in->msg.type != MSG_COPIED || !in->msg.copied.session)
        rig_fail("a fork failed: %s", in->msg.type == MSG_REFUSED ? in->msg.refused.reason : "");
    self->filling->left--;
    fork_next(self);
}

/* Into another folder, so that `ls --here` has to find the few that are here. */
static void fork_next(forker_t *self)
{
    if (self->filling->unsent-- <= 0)
        return;
    msg_t msg = {MSG_FORK, .fork = {.key = hash_random_id(rig.peer->scratch, RANDOM_KEY_SIZE),
                                    .session = self->filling->source,
                                    .cwd = rig.folder,
                                    .root = rig.folder}};
    peer_ask(rig.peer, &self->request, NAME_REGISTRY, &msg, NULL, on_forked, self);
}

/* Gives the first session. */
static const char *fill(int64_t size)
{
    filling_t filling = {drive((drive_t){.turns = SESSION_TURN_COUNT}).session, size, size};
    forker_t forkers[FORK_WIDTH] = {0};
    for (size_t i = 0; i < FORK_WIDTH; i++) {
        forkers[i].filling = &filling;
        fork_next(&forkers[i]);
    }
    rig_await(&filling.left, "a fork");
    return filling.source;
}

static double start_ms(void)
{
    samples_t times = {0};
    for (int i = 0; i < (rig.smoke ? 1 : RESTART_COUNT); i++) {
        rig_down();
        double from_ms = rig_now_ms();
        rig_up(EXECUTOR_COUNT_DEFAULT);
        samples_add(&times, rig_now_ms() - from_ms);
    }
    return samples_median(&times);
}

static void recover(void *context)
{
    (void)context;
    kill(rig_pid(NAME_REGISTRY), SIGKILL);
    drive((drive_t){.turns = 1});
}

static double new_turn_ms(void)
{
    return drive_median_ms(TURN_COUNT, drive((drive_t){.turns = 1}).session);
}

static costs_t measure(void)
{
    costs_t costs = {.start_ms = start_ms()};
    costs.first_turn_ms = drive_median_ms(TURN_COUNT, NULL);
    costs.turn_ms = new_turn_ms();
    gauge_t host = gauge_host();
    costs.memory_mb = gauge_sum(&host, "").pss_mb;
    costs.recovery_ms = samples_time(RESTART_COUNT, recover, NULL);
    return costs;
}

static double bound(double empty, double noise)
{
    return 1.5 * empty + noise;
}

static void compare(const char *what, const char *unit, double empty, double full, double noise)
{
    FIGURE(arena_printf(rig.arena, "%s on an empty host, %s", what, unit), empty);
    FIGURE(arena_printf(rig.arena, "%s, %s", what, unit), full, .at_most = bound(empty, noise));
}

static void find_by_prefix(void *session)
{
    rig_ask(NULL, (msg_t){MSG_FIND, .find.session = arena_copy(rig.arena, session, 10)});
}

static void run(int64_t size)
{
    rig_up(EXECUTOR_COUNT_DEFAULT);
    costs_t empty = measure();
    rig_clear();

    rig_up(EXECUTOR_COUNT_DEFAULT);
    const char *first = fill(size);
    msg_t latest = rig_ask(NULL, (msg_t){MSG_FIND, .find.cwd = rig.folder});
    FIGURE("events", (double)latest.found.session.revision);
    FIGURE("size of the store, MB", gauge_stored_kb() / 1e3, .growth = GROWTH_LINEAR);
    FIGURE("first screen of `ls`, ms", command_first_screen_ms(NULL), .at_most = AT_ONCE_MS);
    FIGURE("`ls --here`, with one to find, ms", command_first_screen_ms("--here"),
           .at_most = AT_ONCE_MS);
    FIGURE("`ls --waiting`, with none to find, ms", command_first_screen_ms("--waiting"),
           .at_most = AT_ONCE_MS);
    FIGURE("finding a session by a prefix, ms",
           samples_time(TURN_COUNT, find_by_prefix, (void *)first), .growth = GROWTH_FLAT,
           .noise = 1);

    costs_t full = measure();
    compare("start-up", "ms", empty.start_ms, full.start_ms, 10);
    compare("`kill -9` of the registry to a finished turn", "ms", empty.recovery_ms,
            full.recovery_ms, 10);
    compare("a new turn", "ms", empty.turn_ms, full.turn_ms, 1);
    compare("a new session's first turn", "ms", empty.first_turn_ms, full.first_turn_ms, 1);
    compare("memory after those turns", "MB", empty.memory_mb, full.memory_mb, GAUGE_MAPPED_MB);

    drive(
        (drive_t){.turns = rig.smoke ? 1 : LATER_TURN_COUNT, .session_length = SESSION_TURN_COUNT});
    FIGURE(arena_printf(rig.arena, "a new turn, %d turns later, ms", LATER_TURN_COUNT),
           new_turn_ms(), .at_most = bound(empty.turn_ms, 1));
}

const scenario_t scenario_stored = {"stored", "sessions of 100 events", 100000, 30, run};
