/* The simulated processes. Each runs one batch at a time, and a crash is a longjmp out of the batch
 * that loses all that was not committed. Workers run here too, with no thread. */
#include "tests/sim/sim.h"

#include "actors/runtime/worker.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/policy/policy.h"
#include "proto/session/rule.h"

#include <inttypes.h>
#include <setjmp.h>

#define EPOCH_MS INT64_C(1800000000000)

typedef struct {
    alarm_fn *call;
    void *context;
} callback_t;

typedef struct {
    const char *name;
    const behaviour_t *behaviour;
} successor_t;

static jmp_buf crash_point;

WRAPPER(store_commit);
int __wrap_store_commit(store_t *self, err_t *err)
{
    node_t *node = world.running;
    if (!node || self != node->actor.store) /* such as the copy that a rewrite makes */
        return __real_store_commit(self, err);
    commit_fault_t fault = store_is_dirty(self) ? node->fault : COMMIT_SOUND;
    if (fault)
        node->fault = COMMIT_SOUND;
    if (fault == CRASH_BEFORE_COMMIT) {
        tally.crashes_before_commit++;
        longjmp(crash_point, 1);
    }
    if (fault == COMMIT_FAILS) {
        /* LMDB refuses a key this long, which spoils the transaction as a full disk does. */
        trace("%s %s cannot commit", node->name, node->instance);
        tally.failed_commits++;
        world.state_losses++;
        world.failed_mcp_commits += text_equal(node->name, NAME_MCP);
        store_put(self, arena_printf(world.arena, "%600d", 0), &kind_flag, &(bool){true});
    }
    int result = __real_store_commit(self, err);
    if (text_equal(node->name, NAME_REGISTRY)) {
        oracle_read(self);
        __real_store_commit(self, &(err_t){0}); /* a commit leaves no transaction open */
    }
    if (fault == CRASH_AFTER_COMMIT) {
        tally.crashes_after_commit++;
        longjmp(crash_point, 1);
    }
    return result;
}

WRAPPER(hash_random_id);
char *__wrap_hash_random_id(arena_t *arena, size_t size)
{
    char *id = arena_alloc(arena, size + 1);
    for (size_t i = 0; i < size; i++)
        id[i] = (char)('a' + roll(26));
    return id;
}

/* An actor logs only faults, and of those the simulation causes two: a failed commit, and a report
 * that comes after its session has been purged. */
WRAPPER(log_line);
void __wrap_log_line(const char *format, ...)
{
    char text[KIB];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    DEMAND(strstr(text, "MDB_BAD_VALSIZE") || strstr(text, "there is no session"), "%s logged: %s",
           world.running->name, text);
}

/* The shell parser is a process, so here a command is asked about unless a rule grants just it. */
WRAPPER(policy_judge_command);
void __wrap_policy_judge_command(arena_t *arena, const policy_t *self, const char *command,
                                 verdict_t *verdict)
{
    const char *rule = rule_exact(arena, "bash", command);
    *verdict =
        (verdict_t){.decision = str_list_has(&self->granted, rule) ? DECISION_ALLOW : DECISION_ASK,
                    .summary = command};
    *LIST_PUSH(arena, &verdict->rules) = rule;
}

/* Workers. The work is done at once at some later moment, and the loop hears of it later still. */

struct worker {
    node_t *node; /* NULL once it is destroyed */
};

typedef struct {
    const worker_t *worker;
    worker_fn *work;
    worker_fn *done;
    void *context;
} worker_item_t;

worker_t *worker_new(actor_t *actor)
{
    worker_t *self = arena_alloc(world.arena, sizeof *self);
    self->node = actor->link;
    return self;
}

void worker_destroy(worker_t **self_p)
{
    if (*self_p)
        (*self_p)->node = NULL;
    *self_p = NULL;
}

static int64_t worker_delay_ms(void)
{
    return roll(world.stormy && chance(3) ? 5000 : 10);
}

static void on_work_done(void *context)
{
    const worker_item_t *item = context;
    if (item->worker->node)
        node_post(item->worker->node, item->done, item->context);
}

static void on_work_due(void *context)
{
    const worker_item_t *item = context;
    world.running = item->worker->node;
    if (!world.running)
        return;
    if (setjmp(crash_point) == 0) {
        item->work(item->context);
        world_after(worker_delay_ms(), on_work_done, context);
    } else {
        node_crash(world.running);
    }
    world.running = NULL;
}

void worker_run(worker_t *self, worker_fn *work, worker_fn *done, void *context)
{
    worker_item_t *item = arena_alloc(world.arena, sizeof *item);
    *item = (worker_item_t){self, work, done, context};
    world_after(worker_delay_ms(), on_work_due, item);
}

/* Nodes. */

node_t *node_named(const char *name)
{
    for (node_t *node = world.nodes; node < world.nodes + SIM_NODE_COUNT_MAX; node++)
        if (node->alive && !node->zombie && text_equal(node->name, name))
            return node;
    return NULL;
}

static void set_clocks(node_t *node)
{
    node->actor.peer->alarms.now_ms = world.alarms.now_ms;
    node->actor.peer->wall_ms = EPOCH_MS + world.alarms.now_ms;
}

static void open_actor(node_t *node)
{
    /* Each instance of an executor has its own store, since a zombie keeps its store open. */
    bool is_executor = text_starts(node->name, NAME_EXECUTOR);
    const char *folder =
        home_store(world.arena, &world.home, is_executor ? node->instance : node->name);
    err_t err;
    DEMAND(file_make_folder(folder, 0700, &err) == 0 &&
               (node->actor.store = store_open(folder, node->behaviour->format, &err)),
           "%s", err.text);
    node->actor.poller = poller_new();
    node_t *outer = world.running;
    world.running = node;
    DEMAND(actor_start(&node->actor, node->behaviour, &err) == 0, "%s", err.text);
    world.running = outer;
}

node_t *node_start(const char *name, const behaviour_t *behaviour)
{
    node_t *node = world.nodes;
    while (node->alive)
        DEMAND(++node < world.nodes + SIM_NODE_COUNT_MAX, "there is no room for another process");
    const char *instance = arena_printf(world.arena, "i%08" PRId64, ++world.serial);
    *node = (node_t){
        .actor = {.peer = peer_new(name, instance, world.serial << 20),
                  .home = &world.home,
                  .send = network_send,
                  .link = node},
        .behaviour = behaviour,
        .name = name,
        .instance = instance,
        .alive = true,
        .inbox = zlistx_new(),
        .callbacks = zlistx_new(),
    };
    trace("%s starts as %s", name, instance);
    zlistx_set_destructor(node->inbox, (zlistx_destructor_fn *)zmsg_destroy);
    node->actor.peer->retries_forever = true;
    set_clocks(node);
    network_join(node);
    if (behaviour)
        open_actor(node);
    return node;
}

void node_free(node_t *node)
{
    if (!node->alive)
        return;
    node->alive = false;
    actor_stop(&node->actor);
    store_close(&node->actor.store);
    poller_destroy(&node->actor.poller);
    peer_destroy(&node->actor.peer);
    zlistx_destroy(&node->inbox);
    zlistx_destroy(&node->callbacks);
    *node = (node_t){0};
}

static void start_successor(void *context)
{
    const successor_t *successor = context;
    node_start(successor->name, successor->behaviour);
}

void node_crash(node_t *node)
{
    trace("%s %s ends", node->name, node->instance);
    successor_t *successor = arena_alloc(world.arena, sizeof *successor);
    *successor = (successor_t){node->name, node->behaviour};
    if (!node->zombie)
        world_after(chance(90) ? 1 + roll(50) : roll(6000), start_successor, successor);
    node_free(node);
}

void node_die(void)
{
    longjmp(crash_point, 1);
}

void node_post(node_t *node, alarm_fn *call, void *context)
{
    callback_t *callback = arena_alloc(world.arena, sizeof *callback);
    *callback = (callback_t){call, context};
    zlistx_add_end(node->callbacks, callback);
}

int64_t node_wait_ms(node_t *node)
{
    if (!node->alive || node->frozen)
        return -1;
    if (zlistx_size(node->inbox) || zlistx_size(node->callbacks) ||
        outbox_count(&node->actor.peer->outbox))
        return 0;
    set_clocks(node);
    return alarms_wait_ms(&node->actor.peer->alarms);
}

static void dispatch(node_t *node)
{
    peer_t *peer = node->actor.peer;
    arena_clear(peer->scratch);
    set_clocks(node);
    for (int64_t count = 1 + roll(8); count > 0 && zlistx_size(node->inbox); count--) {
        zmsg_t *frames = zlistx_detach(node->inbox, NULL);
        peer_receive(peer, frames_of(frames));
        zmsg_destroy(&frames);
    }
    for (callback_t *callback; (callback = zlistx_detach(node->callbacks, NULL));)
        callback->call(callback->context);
    alarms_fire(&peer->alarms);
}

void node_run_batch(node_t *node)
{
    world.running = node;
    if (setjmp(crash_point) == 0) {
        dispatch(node);
        if (node->behaviour)
            actor_commit(&node->actor);
        else
            network_send(node);
        if (node->behaviour && actor_is_done(&node->actor))
            node_crash(node);
    } else {
        node_crash(world.running);
    }
    world.running = NULL;
}
