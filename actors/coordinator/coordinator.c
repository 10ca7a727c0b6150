#include "actors/coordinator/coordinator.h"

#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/os/file.h"
#include "proto/session/session.h"
#include "store/home/lock.h"

enum {
    /* How much busier than the idlest an executor may be, and still get a transcript that it has.
     */
    AFFINITY_SLACK = 2,
    /* A turn cut this often in a row may be what kills executors, and shares none with another. */
    SUSPECT_INTERRUPTION_COUNT = 3,
    OFFER_PATIENCE_MS = 1500,
};

typedef struct coordinator coordinator_t;

typedef struct {
    coordinator_t *coordinator;
    char *name;
    char *instance; /* the latest */
    bool connected;
    bool leaving;
    bool silent; /* it has ignored an offer or a ping, and gets no turn until it answers one */
    bool heard;  /* since the last tick */
    int64_t capacity;
    int load; /* turns that it holds or has been offered */
    int held;
    int suspects;
    request_t ping;
} executor_t;

/* A session's current turn, and its pause. */
typedef struct ticket {
    coordinator_t *coordinator;
    session_t *session;
    executor_t *seat; /* who holds it, or has been offered it */
    int misses;       /* ticks for which its holder has not been heard */
    bool queued;
    request_t request;
    alarm_t alarm;
    request_t unpausing;
    alarm_t pause_end;
    TAILQ_ENTRY(ticket) link;
} ticket_t;

struct coordinator {
    peer_t *peer;
    const home_t *home;
    watcher_t watcher;
    map_t *executors;
    map_t *tickets;
    TAILQ_HEAD(, ticket) queue; /* those that wait for an executor, in order */
    alarm_t tick;
    request_t roster;
};

static executor_t *executor_named(coordinator_t *self, const char *name)
{
    executor_t *executor = map_get(self->executors, name);
    if (!executor) {
        executor = mem_alloc(sizeof *executor);
        *executor = (executor_t){
            .coordinator = self, .name = mem_strdup(name), .capacity = EXECUTOR_CAPACITY_DEFAULT};
        map_put(self->executors, name, executor);
    }
    return executor;
}

static void executor_free(void *object)
{
    executor_t *executor = object;
    map_remove(executor->coordinator->executors, executor->name);
    request_cancel(&executor->ping);
    free(executor->instance);
    free(executor->name);
    free(executor);
}

static bool is_suspect(const ticket_t *ticket)
{
    return ticket->session->run.interruptions >= SUSPECT_INTERRUPTION_COUNT;
}

static void count_seat(const ticket_t *ticket, int change)
{
    ticket->seat->load += change;
    ticket->seat->held += session_has_executor(ticket->session) ? change : 0;
    ticket->seat->suspects += is_suspect(ticket) ? change : 0;
}

static void seat(ticket_t *ticket, executor_t *executor)
{
    ticket->seat = executor;
    count_seat(ticket, 1);
}

static void dequeue(ticket_t *ticket)
{
    if (ticket->queued)
        TAILQ_REMOVE(&ticket->coordinator->queue, ticket, link);
    ticket->queued = false;
}

/* Undoes all that was decided for the ticket, but for its place in the queue. */
static void unseat(ticket_t *ticket)
{
    if (ticket->seat)
        count_seat(ticket, -1);
    ticket->seat = NULL;
    request_cancel(&ticket->request);
    alarm_cancel(&ticket->alarm);
    request_cancel(&ticket->unpausing);
    alarm_cancel(&ticket->pause_end);
}

static void enqueue(void *context)
{
    ticket_t *ticket = context;
    unseat(ticket);
    if (!ticket->queued)
        TAILQ_INSERT_TAIL(&ticket->coordinator->queue, ticket, link);
    ticket->queued = true;
}

static void ticket_free(void *object)
{
    ticket_t *ticket = object;
    unseat(ticket);
    dequeue(ticket);
    map_remove(ticket->coordinator->tickets, ticket->session->id);
    free(ticket->session);
    free(ticket);
}

static void ask_registry(ticket_t *ticket, const msg_t *msg)
{
    peer_ask(ticket->coordinator->peer, &ticket->request, NAME_REGISTRY, msg, NULL, NULL, NULL);
}

static void expire(void *context)
{
    ticket_t *ticket = context;
    const session_t *session = ticket->session;
    ask_registry(ticket, &(msg_t){MSG_EXPIRE, .expire = {session->id, session->run.ending.turn}});
}

static void unpause(void *context)
{
    ticket_t *ticket = context;
    const session_t *session = ticket->session;
    peer_ask(ticket->coordinator->peer, &ticket->unpausing, NAME_REGISTRY,
             &(msg_t){MSG_UNPAUSE, .unpause = {session->id, session->pause_ends}}, NULL, NULL,
             NULL);
}

/* Of the host's own executors the kernel knows, and one that is no longer wanted has no successor.
 */
static bool has_exited(const executor_t *executor)
{
    if (executor->connected)
        return false;
    const coordinator_t *self = executor->coordinator;
    const char *lock = home_lock(self->peer->scratch, self->home, executor->name);
    return file_exists(lock) && !lock_holder(lock);
}

static void revoke_if_dead(ticket_t *ticket)
{
    const session_t *session = ticket->session;
    const char *latest = ticket->seat->instance;
    bool replaced = latest && strcmp(session->run.instance, latest) < 0;
    bool is_dead = replaced || ticket->misses >= PROBE_MISS_COUNT_MAX || has_exited(ticket->seat);
    if (is_dead && !request_is_open(&ticket->request))
        ask_registry(ticket, &(msg_t){MSG_REVOKE, .revoke = {session->id, session->epoch}});
}

static void plan(coordinator_t *self, ticket_t *ticket)
{
    const session_t *session = ticket->session;
    if (session->pause_ends)
        peer_after(self->peer, &ticket->pause_end, session->pause_ends - self->peer->wall_ms,
                   unpause, ticket);
    int64_t wait_ms = session->run.until - self->peer->wall_ms;
    if (session_is_claimable(session) && wait_ms <= 0) {
        enqueue(ticket);
        return;
    }
    dequeue(ticket);
    if (session_has_executor(session)) {
        seat(ticket, executor_named(self, session->executor));
        revoke_if_dead(ticket);
    } else if (session_has_deadline(session)) {
        /* However the clock has been set since, or however long the host was away, the capabilities
         * get a moment to report, and no more than the grace. */
        wait_ms = wait_ms > ENDING_GRACE_MS ? ENDING_GRACE_MS : wait_ms;
        peer_after(self->peer, &ticket->alarm, wait_ms > 0 ? wait_ms : ENDING_GRACE_MS, expire,
                   ticket);
    } else if (session_is_claimable(session)) {
        peer_after(self->peer, &ticket->alarm, wait_ms, enqueue, ticket);
    }
}

static void on_work(void *context, const work_t *work)
{
    coordinator_t *self = context;
    ticket_t *ticket = map_get(self->tickets, work->session.id);
    /* One that waits for a person or a subagent is only a few rows on disk. */
    const session_t *session = &work->session;
    if (!session_has_executor(session) && !session_has_deadline(session) &&
        !session_is_claimable(session) && !session->pause_ends) {
        if (ticket)
            ticket_free(ticket);
        return;
    }
    if (ticket) {
        unseat(ticket);
        if (ticket->session->epoch != work->session.epoch)
            ticket->misses = 0;
        free(ticket->session);
    } else {
        ticket = mem_alloc(sizeof *ticket);
        ticket->coordinator = self;
        map_put(self->tickets, work->session.id, ticket);
    }
    ticket->session = record_clone(&kind_session, &work->session);
    plan(self, ticket);
}

/* Who is there. */

static void reconsider(coordinator_t *self, const executor_t *executor)
{
    MAP_EACH (ticket_t, ticket, self->tickets, self->peer->scratch) {
        if (ticket->seat == executor && session_has_executor(ticket->session))
            revoke_if_dead(ticket);
        else if (ticket->seat == executor)
            enqueue(ticket);
    }
}

static void meet(coordinator_t *self, const member_t *member)
{
    if (!text_equal(member->role, NAME_EXECUTOR))
        return;
    executor_t *executor = executor_named(self, member->name);
    executor->connected = true;
    executor->capacity = member->capacity > 0 ? member->capacity : EXECUTOR_CAPACITY_DEFAULT;
    if (text_equal(executor->instance, member->instance))
        return;
    mem_assign(&executor->instance, member->instance);
    executor->leaving = executor->silent = false;
    reconsider(self, executor);
}

static void on_arrived(void *state, const envelope_t *in)
{
    meet(state, &in->msg.arrived.actor);
}

/* It may only have lost its connection, so what it holds stays its own until the lease ends. */
static void on_left(void *state, const envelope_t *in)
{
    coordinator_t *self = state;
    executor_t *executor = map_get(self->executors, in->msg.left.name);
    if (executor) {
        executor->connected = false;
        reconsider(self, executor);
    }
}

static void on_welcome(void *state, const envelope_t *in)
{
    coordinator_t *self = state;
    if (in->msg.type != MSG_WELCOME)
        return;
    MAP_EACH (executor_t, executor, self->executors, self->peer->scratch)
        executor->connected = false;
    LIST_EACH (member, &in->msg.welcome.actors)
        meet(self, member);
}

/* Leases. */

static void on_pong(void *context, const envelope_t *in)
{
    executor_t *executor = context;
    if (in->msg.type != MSG_PONG)
        return;
    meet(executor->coordinator,
         &(member_t){executor->name, NAME_EXECUTOR, 0, in->msg.pong.instance, executor->capacity});
    executor->heard = true;
    executor->silent = false;
}

static void ping(executor_t *executor)
{
    peer_ask(executor->coordinator->peer, &executor->ping, executor->name,
             &(msg_t){.type = MSG_PING}, NULL, on_pong, executor);
}

static void check_lease(ticket_t *ticket)
{
    executor_t *holder = ticket->seat;
    bool lives = holder->heard && text_equal(holder->instance, ticket->session->run.instance);
    ticket->misses = lives ? 0 : ticket->misses + 1;
    holder->silent |= !holder->heard && ticket->misses >= PROBE_MISS_COUNT_MAX;
    revoke_if_dead(ticket);
}

/* A lease is a count of ticks, and only of those for which the broker has answered. So it does not
 * run while this process sleeps, or while nobody could have been heard. */
static void on_tick(void *context)
{
    coordinator_t *self = context;
    arena_t *scratch = self->peer->scratch;
    if (!request_is_open(&self->roster))
        MAP_EACH (ticket_t, ticket, self->tickets, scratch)
            if (session_has_executor(ticket->session))
                check_lease(ticket);

    peer_ask(self->peer, &self->roster, NAME_BROKER, &(msg_t){.type = MSG_ROSTER}, NULL, on_welcome,
             self);
    MAP_EACH (executor_t, executor, self->executors, scratch) {
        executor->heard = false;
        if (executor->load || executor->connected)
            ping(executor);
        else
            executor_free(executor);
    }
}

/* Placing. */

static void on_offer_answered(void *context, const envelope_t *in)
{
    ticket_t *ticket = context;
    if (in->msg.type == MSG_REFUSED) {
        ticket->seat->leaving = true;
        enqueue(ticket);
    }
}

/* Two offers of one turn do no harm, since only one claim can win. */
static void on_offer_lapsed(void *context)
{
    ticket_t *ticket = context;
    if (request_is_open(&ticket->request)) {
        ticket->seat->silent = true;
        ping(ticket->seat);
    }
    enqueue(ticket);
}

static void offer(coordinator_t *self, ticket_t *ticket, executor_t *executor)
{
    const session_t *session = ticket->session;
    dequeue(ticket);
    seat(ticket, executor);
    msg_t msg = {MSG_OFFER, .offer = {session->id, session_current(session)->turn, session->epoch}};
    peer_ask(self->peer, &ticket->request, executor->name, &msg, NULL, on_offer_answered, ticket);
    peer_after(self->peer, &ticket->alarm, OFFER_PATIENCE_MS, on_offer_lapsed, ticket);
}

static bool is_on_duty(const executor_t *executor)
{
    return executor->connected && !executor->leaving && !executor->silent;
}

static executor_t *choose(executor_t **executors, const ticket_t *ticket)
{
    executor_t *best = NULL;
    int best_load = 0;
    for (executor_t *executor; (executor = *executors); executors++) {
        if (!is_on_duty(executor) || executor->load >= executor->capacity ||
            (executor->suspects && is_suspect(ticket)))
            continue;
        bool knows_it = text_equal(executor->name, ticket->session->executor);
        int load = executor->load - (knows_it ? AFFINITY_SLACK : 0);
        if (!best || load < best_load) {
            best = executor;
            best_load = load;
        }
    }
    return best;
}

static void settle(void *state, const err_t *failure)
{
    (void)failure;
    coordinator_t *self = state;
    /* Until it has seen every turn that is held, it does not know the loads. */
    ticket_t *ticket = self->watcher.caught_up ? TAILQ_FIRST(&self->queue) : NULL;
    executor_t **executors = (executor_t **)map_objects(self->executors, self->peer->scratch);
    for (ticket_t *next; ticket; ticket = next) {
        next = TAILQ_NEXT(ticket, link);
        executor_t *executor = choose(executors, ticket);
        if (executor)
            offer(self, ticket, executor);
        else if (!is_suspect(ticket))
            break;
    }
    if (map_count(self->tickets) && !alarm_is_set(&self->tick))
        peer_after(self->peer, &self->tick, PROBE_EVERY_MS, on_tick, self);
}

/* Why turns wait for an executor, or NULL if none has to. */
static const char *congestion(coordinator_t *self)
{
    size_t waiting = 0, on_duty = 0;
    const ticket_t *ticket;
    TAILQ_FOREACH (ticket, &self->queue, link)
        waiting++;
    MAP_EACH (executor_t, executor, self->executors, self->peer->scratch) {
        if (is_on_duty(executor) && executor->load < executor->capacity)
            return NULL;
        on_duty += is_on_duty(executor);
    }
    if (!waiting)
        return NULL;
    return arena_printf(self->peer->scratch, "%zu %s, since %s", waiting,
                        waiting == 1 ? "turn waits" : "turns wait",
                        on_duty ? "every executor is full; `troupe scale` adds more"
                                : "no executor is taking any");
}

static void on_checkup(void *state, const envelope_t *in)
{
    coordinator_t *self = state;
    health_list_t rows = {0};
    if (!self->watcher.caught_up)
        return; /* silence is truer than a count of none */
    MAP_EACH (executor_t, executor, self->executors, self->peer->scratch)
        *LIST_PUSH(self->peer->scratch, &rows) =
            (health_t){.name = executor->name, .turns = {true, executor->held}};
    *LIST_PUSH(self->peer->scratch, &rows) =
        (health_t){.name = NAME_COORDINATOR, .trouble = congestion(self)};
    peer_reply(self->peer, &in->header, &(msg_t){MSG_HEALTH, .health = {rows}}, NULL);
}

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    static const watcher_ops_t watching = {.on_work = on_work};
    coordinator_t *self = mem_alloc(sizeof *self);
    *self = (coordinator_t){
        .peer = actor->peer, .home = actor->home, .executors = map_new(), .tickets = map_new()};
    TAILQ_INIT(&self->queue);
    watcher_start(&self->watcher, self->peer, ROLE_COORDINATOR, &watching, self);
    return self;
}

static void destroy(void *state)
{
    coordinator_t *self = state;
    watcher_stop(&self->watcher);
    request_cancel(&self->roster);
    alarm_cancel(&self->tick);
    map_destroy(&self->tickets, ticket_free);
    map_destroy(&self->executors, executor_free);
    free(self);
}

const behaviour_t coordinator_behaviour = {
    .role = NAME_COORDINATOR,
    .format = 1,
    .start = start,
    .destroy = destroy,
    .handlers = {[MSG_WELCOME] = on_welcome,
                 [MSG_ARRIVED] = on_arrived,
                 [MSG_LEFT] = on_left,
                 [MSG_CHECKUP] = on_checkup},
    .settle = settle,
};
