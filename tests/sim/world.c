/* One schedule from start to end: the simulated clock, the choices that the seed makes, and the
 * loop that runs one batch after another until all is finished. */
#include "tests/sim/git/repository.h"

#include "actors/capability/files/files.h"
#include "actors/capability/hooks/hooks.h"
#include "actors/capability/shell/shell.h"
#include "actors/capability/workspace/workspace.h"
#include "actors/coordinator/coordinator.h"
#include "actors/executor/executor.h"
#include "actors/registry/registry.h"
#include "proto/os/file.h"
#include "store/home/vault.h"
#include "tests/support/support.h"

#include <inttypes.h>

/* Simulated time for all to be finished, and a bound on batches against a loop that takes none. */
enum { DEADLINE_MS = 900000, BATCH_COUNT_MAX = 200000 };

world_t world;
tally_t tally;

typedef struct {
    alarm_t alarm;
    char key[24];
    alarm_fn *ring;
    void *context;
} delayed_call_t;

int64_t roll(int64_t bound)
{
    return (int64_t)test_random(&world.random, (uint64_t)bound);
}

bool chance(int percent)
{
    return roll(100) < percent;
}

static void delayed_call_free(void *object)
{
    delayed_call_t *call = object;
    alarm_cancel(&call->alarm);
    map_remove(world.pending, call->key);
    free(call);
}

static void on_call_due(void *context)
{
    delayed_call_t call = *(delayed_call_t *)context;
    delayed_call_free(context);
    call.ring(call.context);
}

void world_after(int64_t delay_ms, alarm_fn *ring, void *context)
{
    delayed_call_t *call = mem_alloc(sizeof *call);
    *call = (delayed_call_t){.ring = ring, .context = context};
    snprintf(call->key, sizeof call->key, "%" PRId64, ++world.serial);
    map_put(world.pending, call->key, call);
    alarm_set(&call->alarm, &world.alarms, delay_ms, on_call_due, call);
}

void trace(const char *format, ...)
{
    if (!world.tracing)
        return;
    va_list args;
    va_start(args, format);
    fprintf(stderr, "%7" PRId64 " ", world.alarms.now_ms);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
}

void violated(const char *format, ...)
{
    char text[KIB];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    file_remove_tree(world.home.folder);
    cr_assert_fail("at %" PRId64 " ms: %s\nreplay it with SIM_SEED=%" PRIu64, world.alarms.now_ms,
                   text, world.seed);
    abort();
}

/* A crash or a failed assertion in an actor needs its seed too. */
static void on_crash(int signal)
{
    (void)signal;
    dprintf(STDERR_FILENO, "replay it with SIM_SEED=%" PRIu64 "\n",
            world.seed); // NOLINT: it is dying
}

/* Runs one batch of one node that has something to do, or else moves the clock to when one will. */
static void step(void)
{
    node_t *ready[SIM_NODE_COUNT_MAX];
    int64_t ready_count = 0;
    int64_t wait_ms = alarms_wait_ms(&world.alarms);
    for (node_t *node = world.nodes; node < world.nodes + SIM_NODE_COUNT_MAX; node++) {
        int64_t node_ms = node_wait_ms(node);
        if (node_ms == 0)
            ready[ready_count++] = node;
        if (node_ms >= 0 && (wait_ms < 0 || node_ms < wait_ms))
            wait_ms = node_ms;
    }
    DEMAND(wait_ms >= 0, "nothing is due, and yet not all is finished");
    if (ready_count) {
        node_run_batch(ready[roll(ready_count)]);
    } else {
        world.alarms.now_ms += wait_ms;
        alarms_fire(&world.alarms);
    }
}

static bool is_finished(void)
{
    return !world.stormy && user_is_done() && oracle_is_at_rest() && keepers_are_gone() &&
           hooks_are_done() && notifications_are_done() &&
           !vault_names(world.arena, &world.home).count;
}

static void begin(uint64_t seed, bool tracing)
{
    world = (world_t){.seed = seed,
                      .random = seed,
                      .tracing = tracing,
                      .arena = arena_new(),
                      .pending = map_new()};
    /* In memory, so that a sync costs nothing. A crash is a transaction that is never committed. */
    world.home.folder = mkdtemp(arena_strdup(world.arena, "/dev/shm/troupe-sim-XXXXXX"));
    err_t err;
    cr_assert(world.home.folder && home_make(world.arena, &world.home, &err) == 0);
    world.home.config = ARENA_CONCAT(world.arena, world.home.folder, "/config.json");
    struct sigaction once = {.sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGABRT, &once, NULL);
    sigaction(SIGSEGV, &once, NULL);
    oracle_start();
    repository_start();
    node_start(NAME_REGISTRY, &registry_behaviour);
    node_start(NAME_COORDINATOR, &coordinator_behaviour);
    node_start(NAME_EXECUTOR "-1", &executor_behaviour);
    node_start(NAME_EXECUTOR "-2", &executor_behaviour);
    node_start(NAME_FILES, &files_behaviour);
    node_start(NAME_SHELL, &shell_behaviour);
    node_start(NAME_HOOKS, &hooks_behaviour);
    node_start(NAME_WORKSPACE, &workspace_behaviour);
    user_start();
    faults_begin();
}

static void end(void)
{
    edits_check_end();
    user_stop();
    for (node_t *node = world.nodes; node < world.nodes + SIM_NODE_COUNT_MAX; node++)
        node_free(node);
    network_lose_all();
    keepers_reset();
    hooks_reset();
    notifications_reset();
    model_reset();
    edits_reset();
    merges_reset();
    repository_stop();
    oracle_stop();
    map_destroy(&world.pending, delayed_call_free);
    alarms_free(&world.alarms);
    file_remove_tree(world.home.folder);
    arena_destroy(&world.arena);
}

int64_t sim_run(uint64_t seed, bool tracing)
{
    begin(seed, tracing);
    for (int count = 0; !is_finished(); count++) {
        DEMAND(world.alarms.now_ms < DEADLINE_MS && count < BATCH_COUNT_MAX,
               "the faults have stopped, and it does not finish: user %d, log %d, keepers %d, "
               "hooks %d, notifications %d, files in the vault %zu",
               user_is_done(), oracle_is_at_rest(), keepers_are_gone(), hooks_are_done(),
               notifications_are_done(), vault_names(world.arena, &world.home).count);
        step();
    }
    int64_t took_ms = world.alarms.now_ms;
    end();
    return took_ms;
}
