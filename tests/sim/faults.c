/* The storm: for a time that the seed chooses, one fault after another meets the host. After it
 * there are no faults, and everything must finish. */
#include "tests/sim/sim.h"

#include "actors/executor/executor.h"

enum { STORM_MS_MAX = 12000, GAP_MS_MAX = 1500 };

static int64_t calm_at_ms;
static int64_t gap_ms;

/* NULL if the chosen actor has crashed and has no successor yet. */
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
} delayed_fault_t;

static void on_fault_due(void *context)
{
    const delayed_fault_t *fault = context;
    if (fault->node->instance == fault->instance)
        fault->act(fault->node);
}

static void later(int64_t delay_ms, node_t *node, void (*act)(node_t *node))
{
    delayed_fault_t *fault = arena_alloc(world.arena, sizeof *fault);
    *fault = (delayed_fault_t){node, node->instance, act};
    world_after(delay_ms, on_fault_due, fault);
}

void faults_spoil_commit(node_t *node)
{
    static const commit_fault_t faults[] = {CRASH_BEFORE_COMMIT, CRASH_AFTER_COMMIT, COMMIT_FAILS};
    node->fault = faults[roll(ARRAY_COUNT(faults))];
}

static void wake(node_t *node)
{
    trace("%s %s wakes", node->name, node->instance);
    node->frozen = false;
}

void faults_hang(node_t *node, int64_t duration_ms)
{
    trace("%s %s hangs", node->name, node->instance);
    node->frozen = true;
    later(duration_ms, node, wake);
}

static void nothing(void *context)
{
    (void)context;
}

void faults_ask_to_leave(node_t *node)
{
    trace("%s %s is asked to leave", node->name, node->instance);
    tally.gentle_restarts++;
    node->actor.leaving = true;
    node_post(node, nothing, NULL); /* so that it has a batch in which to notice */
}

static void kill_one(void)
{
    node_t *node = any_actor();
    if (node)
        node_crash(node);
}

static void spoil_a_commit(void)
{
    node_t *node = node_named(NAME_REGISTRY);
    if (node)
        faults_spoil_commit(node);
}

static void crash_workspace_at_commit(void)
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
    world.state_losses++;
    kill_all();
    keepers_reboot();
}

/* An actor often hangs for longer than a lease, and there is no supervisor to kill it. */
static void freeze_one(void)
{
    node_t *node = any_actor();
    if (node && !node->frozen)
        faults_hang(node, roll(chance(50) ? 20000 : 1000));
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

static void restart_gently(void)
{
    node_t *node = any_actor();
    if (node)
        faults_ask_to_leave(node);
}

static void strike(void *context)
{
    static void (*const faults[])(void) = {
        kill_one,         kill_one,
        kill_one,         kill_one,
        spoil_a_commit,   spoil_a_commit,
        spoil_a_commit,   spoil_a_commit,
        freeze_one,       make_a_zombie,
        make_a_zombie,    restart_gently,
        restart_gently,   network_restart_broker,
        keepers_kill_one, kill_all,
        reboot,           crash_workspace_at_commit,
    };
    if (world.alarms.now_ms < calm_at_ms) {
        faults[roll(ARRAY_COUNT(faults))]();
        world_after(roll(gap_ms), strike, context);
        return;
    }
    world.stormy = false;
    for (node_t *node = world.nodes; node < world.nodes + SIM_NODE_COUNT_MAX; node++)
        node->fault = COMMIT_SOUND;
    /* The storm may have dropped an `arrived`. Only a reconnection is sure to bring the roster. */
    network_restart_broker();
}

void faults_begin(void)
{
    world.stormy = true;
    calm_at_ms = roll(STORM_MS_MAX);
    gap_ms = 100 + roll(GAP_MS_MAX);
    world_after(roll(gap_ms), strike, NULL);
}
