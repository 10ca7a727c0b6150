#include "tests/sim/sim.h"

#include "actors/executor/executor.h"

enum { STORM_MS_MAX = 12000, GAP_MS_MAX = 1500 };

static int64_t calm_at_ms;
static int64_t gap_ms;

/* NULL if it is between two instances. */
static node_t *any_actor(void)
{
    static const char *const names[] = {NAME_REGISTRY,      NAME_COORDINATOR, NAME_EXECUTOR "-1",
                                        NAME_EXECUTOR "-2", NAME_SHELL,       NAME_FILES,
                                        NAME_WORKSPACE,     NAME_HOOKS};
    return node_named(names[roll(ARRAY_COUNT(names))]);
}

static node_t *any_executor(void)
{
    return node_named(chance(50) ? NAME_EXECUTOR "-1" : NAME_EXECUTOR "-2");
}

/* Calls back with the node, if that instance is still alive then. */
typedef struct {
    node_t *node;
    const char *instance;
    void (*act)(node_t *node);
} plot_t;

static void on_plot(void *context)
{
    const plot_t *plot = context;
    if (plot->node->instance == plot->instance)
        plot->act(plot->node);
}

static void later(int64_t delay_ms, node_t *node, void (*act)(node_t *node))
{
    plot_t *plot = arena_alloc(world.arena, sizeof *plot);
    *plot = (plot_t){node, node->instance, act};
    world_after(delay_ms, on_plot, plot);
}

static void kill_one(void)
{
    node_t *node = any_actor();
    if (node)
        node_crash(node);
}

static void stop_a_commit(void)
{
    node_t *node = node_named(NAME_REGISTRY);
    if (node)
        node->fault = (commit_fault_t)(CRASH_BEFORE_COMMIT + roll(3));
}

static void stop_a_commit_of_workspace(void)
{
    node_t *node = node_named(NAME_WORKSPACE);
    if (node)
        node->fault = chance(50) ? CRASH_BEFORE_COMMIT : CRASH_AFTER_COMMIT;
}

static void kill_all(void)
{
    for (node_t *node = world.nodes; node < world.nodes + SIM_NODE_COUNT_MAX; node++)
        if (node->alive && node->behaviour)
            node_crash(node);
    network_lose_all();
}

static void reboot(void)
{
    tally.reboots++;
    kill_all();
    keepers_reboot();
}

static void thaw(node_t *node)
{
    trace("%s %s wakes", node->name, node->instance);
    node->frozen = false;
}

/* Often for longer than a lease, and with no supervisor to kill it. */
static void freeze_one(void)
{
    node_t *node = any_actor();
    if (!node || node->frozen)
        return;
    trace("%s %s hangs", node->name, node->instance);
    node->frozen = true;
    later(roll(chance(50) ? 20000 : 1000), node, thaw);
}

/* A second executor takes the name of one that goes on working. */
static void make_a_zombie(void)
{
    node_t *node = any_executor();
    if (!node)
        return;
    tally.zombies++;
    node->zombie = true;
    later(roll(5000), node, node_crash);
    node_start(node->name, &executor_behaviour);
}

static void nothing(void *context)
{
    (void)context;
}

static void restart_gently(void)
{
    node_t *node = any_actor();
    if (!node)
        return;
    trace("%s %s is asked to leave", node->name, node->instance);
    tally.gentle_restarts++;
    node->actor.leaving = true;
    node_post(node, nothing, NULL);
}

static void strike(void *context)
{
    static void (*const faults[])(void) = {
        kill_one,         kill_one,
        kill_one,         kill_one,
        stop_a_commit,    stop_a_commit,
        stop_a_commit,    stop_a_commit,
        freeze_one,       make_a_zombie,
        make_a_zombie,    restart_gently,
        restart_gently,   network_restart_broker,
        keepers_kill_one, kill_all,
        reboot,           stop_a_commit_of_workspace,
    };
    if (world.alarms.now_ms < calm_at_ms) {
        faults[roll(ARRAY_COUNT(faults))]();
        world_after(roll(gap_ms), strike, context);
        return;
    }
    world.stormy = false;
    for (node_t *node = world.nodes; node < world.nodes + SIM_NODE_COUNT_MAX; node++)
        node->fault = COMMIT_SOUND;
    /* Of the broker's news, only a reconnection's is promised. */
    network_restart_broker();
}

void faults_begin(void)
{
    world.stormy = true;
    calm_at_ms = roll(STORM_MS_MAX);
    gap_ms = 100 + roll(GAP_MS_MAX);
    world_after(roll(gap_ms), strike, NULL);
}
