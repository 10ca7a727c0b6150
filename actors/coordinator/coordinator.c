#include "actors/coordinator/coordinator.h"

#include "actors/coordinator/locations.h"
#include "proto/base/clock.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/bus/watcher.h"
#include "proto/os/file.h"
#include "proto/session/jobs/job.h"
#include "store/home/lock.h"

enum {
    /* How many more turns than the idlest an executor may have, and still be preferred because it
       has the session's transcript in memory. */
    AFFINITY_SLACK = 2,
    /* A turn that was interrupted this often in a row may be what crashes executors, so no executor
       gets two such turns. */
    SUSPECT_INTERRUPTION_COUNT = 3,
    OFFER_TIMEOUT_MS = 1500,
};

typedef struct coordinator coordinator_t;

typedef struct {
    coordinator_t *coordinator;
    char *name;
    char *instance; /* of its latest start */
    bool connected;
    bool leaving;      /* it has refused an offer, and gets no turn until it has restarted */
    bool unresponsive; /* it ignored an offer or a ping, and gets no turn until it answers */
    bool heard;        /* it has answered a ping since the last tick */
    int64_t capacity;
    int load; /* turns that are leased or offered to it */
    int leased;
    int suspects; /* turns of its load that may crash executors */
    request_t ping;
} executor_t;

/* The scheduling state of one session: who runs its current turn, and its timers. */
typedef struct assignment {
    coordinator_t *coordinator;
    session_t *session;
    executor_t *assignee; /* the executor to which the turn is leased or offered */
    int misses;           /* consecutive ticks in which the assignee was not heard */
    bool queued;
    request_t request; /* the turn's `offer`, `revoke` or `expire` */
    alarm_t alarm;     /* the offer's timeout, the time of a retry, or an ending's deadline */
    request_t unpausing;
    alarm_t pause_end;
    request_t reminding;
    alarm_t reminder; /* for the deadline of a script or a check */
    TAILQ_ENTRY(assignment) link;
} assignment_t;

struct coordinator {
    actor_t *actor;
    peer_t *peer;
    watcher_t watcher;
    map_t *executors;
    map_t *assignments;
    TAILQ_HEAD(, assignment) queue; /* the turns that wait for an executor, in order */
    alarm_t tick;
    request_t roster;
    locations_t *locations;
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

static bool is_suspect(const assignment_t *assignment)
{
    return assignment->session->run.interruptions >= SUSPECT_INTERRUPTION_COUNT;
}

static void count_load(const assignment_t *assignment, int change)
{
    assignment->assignee->load += change;
    assignment->assignee->leased += session_has_executor(assignment->session) ? change : 0;
    assignment->assignee->suspects += is_suspect(assignment) ? change : 0;
    assert(0 <= assignment->assignee->leased &&
           assignment->assignee->leased <= assignment->assignee->load);
}

static void assign(assignment_t *assignment, executor_t *executor)
{
    assert(!assignment->assignee && !assignment->queued);
    assignment->assignee = executor;
    count_load(assignment, 1);
}

static void dequeue(assignment_t *assignment)
{
    if (assignment->queued)
        TAILQ_REMOVE(&assignment->coordinator->queue, assignment, link);
    assignment->queued = false;
}

/* Takes the turn off its executor's load and cancels its timers. Its place in the queue is kept. */
static void unassign(assignment_t *assignment)
{
    if (assignment->assignee)
        count_load(assignment, -1);
    assignment->assignee = NULL;
    request_cancel(&assignment->request);
    alarm_cancel(&assignment->alarm);
    request_cancel(&assignment->unpausing);
    alarm_cancel(&assignment->pause_end);
}

static void enqueue(void *context)
{
    assignment_t *assignment = context;
    unassign(assignment);
    if (!assignment->queued)
        TAILQ_INSERT_TAIL(&assignment->coordinator->queue, assignment, link);
    assignment->queued = true;
}

static void assignment_free(void *object)
{
    assignment_t *assignment = object;
    unassign(assignment);
    dequeue(assignment);
    request_cancel(&assignment->reminding);
    alarm_cancel(&assignment->reminder);
    map_remove(assignment->coordinator->assignments, assignment->session->id);
    free(assignment->session);
    free(assignment);
}

/* The reply is ignored, since the watch shows what came of the request. */
static void ask_registry(assignment_t *assignment, request_t *request, msg_t msg)
{
    peer_ask(assignment->coordinator->peer, request, NAME_REGISTRY, &msg, NULL, NULL, NULL);
}

static void expire(void *context)
{
    assignment_t *assignment = context;
    const session_t *session = assignment->session;
    ask_registry(assignment, &assignment->request,
                 (msg_t){MSG_EXPIRE, .expire = {session->id, session->run.ending.turn}});
}

/* The time at which a check is to wait no longer, or a script is to be stopped. */
static maybe_t reminder_at(const session_t *session)
{
    return session->script.id ? session_script_deadline(session) : session_check_at(session);
}

/* Tells the registry that the deadline has come, and again each second until the session changes:
 * only the registry knows how much of the time was work. */
static void remind(void *context)
{
    assignment_t *assignment = context;
    const session_t *session = assignment->session;
    int64_t turn = session->script.id ? session->script.turn : session->checking.turn;
    if (!request_is_open(&assignment->reminding))
        ask_registry(assignment, &assignment->reminding,
                     (msg_t){MSG_EXPIRE, .expire = {session->id, turn}});
    peer_after(assignment->coordinator->peer, &assignment->reminder, SECOND_MS, remind, assignment);
}

static void unpause(void *context)
{
    assignment_t *assignment = context;
    const session_t *session = assignment->session;
    ask_registry(assignment, &assignment->unpausing,
                 (msg_t){MSG_UNPAUSE, .unpause = {session->id, session->pause_ends}});
}

/* Whether one of the host's own executors has exited, as its free lock shows. After scaling down
 * there is no new instance to show that. */
static bool has_exited(const executor_t *executor)
{
    if (executor->connected)
        return false;
    const coordinator_t *self = executor->coordinator;
    const char *lock = home_lock(self->peer->scratch, self->actor->home, executor->name);
    return file_exists(lock) && !lock_holder(lock);
}

static void revoke_if_dead(assignment_t *assignment)
{
    const session_t *session = assignment->session;
    const char *latest = assignment->assignee->instance;
    bool replaced = latest && strcmp(session->run.instance, latest) < 0;
    bool is_dead =
        replaced || assignment->misses >= PROBE_MISS_COUNT_MAX || has_exited(assignment->assignee);
    if (is_dead && !request_is_open(&assignment->request))
        ask_registry(assignment, &assignment->request,
                     (msg_t){MSG_REVOKE, .revoke = {session->id, session->epoch}});
}

static void schedule(coordinator_t *self, assignment_t *assignment)
{
    const session_t *session = assignment->session;
    if (session->pause_ends)
        peer_after(self->peer, &assignment->pause_end, session->pause_ends - self->peer->wall_ms,
                   unpause, assignment);
    maybe_t reminder = reminder_at(session);
    request_cancel(&assignment->reminding);
    alarm_cancel(&assignment->reminder);
    if (reminder.known)
        peer_after(self->peer, &assignment->reminder, reminder.value - self->peer->wall_ms, remind,
                   assignment);
    int64_t wait_ms = session->run.until - self->peer->wall_ms;
    if (session_is_leasable(session) && wait_ms <= 0) {
        enqueue(assignment);
        return;
    }
    dequeue(assignment);
    if (session_has_executor(session)) {
        assign(assignment, executor_named(self, session->executor));
        revoke_if_dead(assignment);
    } else if (session_has_deadline(session)) {
        /* The capabilities get some time to report, and at most the grace period, even if the clock
         * has been set or the host was down. */
        wait_ms = wait_ms > ENDING_GRACE_MS ? ENDING_GRACE_MS : wait_ms;
        peer_after(self->peer, &assignment->alarm, wait_ms > 0 ? wait_ms : ENDING_GRACE_MS, expire,
                   assignment);
    } else if (session_is_leasable(session)) {
        peer_after(self->peer, &assignment->alarm, wait_ms, enqueue, assignment);
    }
}

static void on_work(void *context, const work_t *work)
{
    coordinator_t *self = context;
    const session_t *session = &work->session;
    assignment_t *assignment = map_get(self->assignments, session->id);
    /* A session that waits for a person or a subagent needs no scheduling. */
    if (!session_has_executor(session) && !session_has_deadline(session) &&
        !session_is_leasable(session) && !session->pause_ends && !reminder_at(session).known) {
        if (assignment)
            assignment_free(assignment);
        return;
    }
    if (assignment) {
        unassign(assignment);
        if (assignment->session->epoch != session->epoch)
            assignment->misses = 0;
        free(assignment->session);
    } else {
        assignment = mem_alloc(sizeof *assignment);
        assignment->coordinator = self;
        map_put(self->assignments, session->id, assignment);
    }
    assignment->session = record_clone(&kind_session, session);
    schedule(self, assignment);
}

/* The executors on the bus. */

static void recheck_assignments(coordinator_t *self, const executor_t *executor)
{
    MAP_EACH (assignment_t, assignment, self->assignments, self->peer->scratch) {
        if (assignment->assignee == executor && session_has_executor(assignment->session))
            revoke_if_dead(assignment);
        else if (assignment->assignee == executor)
            enqueue(assignment);
    }
}

static void note_executor(coordinator_t *self, const member_t *member)
{
    if (!text_equal(member->role, NAME_EXECUTOR))
        return;
    executor_t *executor = executor_named(self, member->name);
    executor->connected = true;
    executor->capacity = member->capacity > 0 ? member->capacity : EXECUTOR_CAPACITY_DEFAULT;
    if (text_equal(executor->instance, member->instance))
        return;
    mem_assign(&executor->instance, member->instance);
    executor->leaving = executor->unresponsive = false;
    recheck_assignments(self, executor);
}

static void on_arrived(void *state, const envelope_t *in)
{
    note_executor(state, &in->msg.arrived.actor);
}

/* The executor may only have lost its connection, so it keeps its turns until their leases end. */
static void on_left(void *state, const envelope_t *in)
{
    coordinator_t *self = state;
    executor_t *executor = map_get(self->executors, in->msg.left.name);
    if (executor) {
        executor->connected = false;
        recheck_assignments(self, executor);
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
        note_executor(self, member);
}

/* Leases. */

static void on_pong(void *context, const envelope_t *in)
{
    executor_t *executor = context;
    if (in->msg.type != MSG_PONG)
        return;
    note_executor(executor->coordinator, &(member_t){executor->name, NAME_EXECUTOR, 0,
                                                     in->msg.pong.instance, executor->capacity});
    executor->heard = true;
    executor->unresponsive = false;
}

static void ping(executor_t *executor)
{
    peer_ask(executor->coordinator->peer, &executor->ping, executor->name,
             &(msg_t){.type = MSG_PING}, NULL, on_pong, executor);
}

static void check_lease(assignment_t *assignment)
{
    executor_t *assignee = assignment->assignee;
    bool lives =
        assignee->heard && text_equal(assignee->instance, assignment->session->run.instance);
    assignment->misses = lives ? 0 : assignment->misses + 1;
    assignee->unresponsive |= !assignee->heard && assignment->misses >= PROBE_MISS_COUNT_MAX;
    revoke_if_dead(assignment);
}

/* A lease is counted in ticks, and only in those for which the broker has answered. So it does not
 * run out while this process is suspended or the broker is down. */
static void on_tick(void *context)
{
    coordinator_t *self = context;
    arena_t *scratch = self->peer->scratch;
    if (!request_is_open(&self->roster))
        MAP_EACH (assignment_t, assignment, self->assignments, scratch)
            if (session_has_executor(assignment->session))
                check_lease(assignment);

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

/* Offering turns to executors. */

/* With no row to say otherwise, the executor that last ran the session is taken to have it. */
static bool has_transcript(const executor_t *executor, const session_t *session)
{
    if (!text_equal(executor->name, session->executor))
        return false;
    const char *instance =
        locations_find(executor->coordinator->locations, session->id, executor->name);
    return !instance || text_equal(instance, executor->instance);
}

static void on_offer_answered(void *context, const envelope_t *in)
{
    assignment_t *assignment = context;
    if (in->msg.type == MSG_REFUSED) {
        assignment->assignee->leaving = true;
        enqueue(assignment);
    }
}

/* Offering the turn again is safe, since the registry leases it to only one executor. */
static void on_offer_timeout(void *context)
{
    assignment_t *assignment = context;
    if (request_is_open(&assignment->request)) {
        assignment->assignee->unresponsive = true;
        ping(assignment->assignee);
    }
    enqueue(assignment);
}

static void offer(coordinator_t *self, assignment_t *assignment, executor_t *executor)
{
    const session_t *session = assignment->session;
    assert(session_is_leasable(session) && executor->load < executor->capacity);
    dequeue(assignment);
    assign(assignment, executor);
    locations_note(self->locations, session->id, executor->name, executor->instance);
    msg_t msg = {MSG_OFFER, .offer = {session->id, session_current(session)->turn, session->epoch}};
    peer_ask(self->peer, &assignment->request, executor->name, &msg, NULL, on_offer_answered,
             assignment);
    peer_after(self->peer, &assignment->alarm, OFFER_TIMEOUT_MS, on_offer_timeout, assignment);
}

static bool is_available(const executor_t *executor)
{
    return executor->connected && !executor->leaving && !executor->unresponsive;
}

static executor_t *choose(executor_t **executors, const assignment_t *assignment)
{
    executor_t *best = NULL;
    int best_load = 0;
    for (executor_t *executor; (executor = *executors); executors++) {
        if (!is_available(executor) || executor->load >= executor->capacity ||
            (executor->suspects && is_suspect(assignment)))
            continue;
        int load =
            executor->load - (has_transcript(executor, assignment->session) ? AFFINITY_SLACK : 0);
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
    /* The loads are unknown until the watch has given every leased turn. */
    assignment_t *assignment = self->watcher.caught_up ? TAILQ_FIRST(&self->queue) : NULL;
    executor_t **executors = (executor_t **)map_objects(self->executors, self->peer->scratch);
    for (assignment_t *next; assignment; assignment = next) {
        next = TAILQ_NEXT(assignment, link);
        executor_t *executor = choose(executors, assignment);
        if (executor)
            offer(self, assignment, executor);
        else if (!is_suspect(assignment))
            break;
    }
    if (map_count(self->assignments) && !alarm_is_set(&self->tick))
        peer_after(self->peer, &self->tick, PROBE_EVERY_MS, on_tick, self);
    if (self->actor->leaving)
        locations_flush(self->locations);
}

/* Why turns wait for an executor, or NULL if none has to. */
static const char *congestion(coordinator_t *self)
{
    size_t waiting = 0, available = 0;
    const assignment_t *assignment;
    TAILQ_FOREACH (assignment, &self->queue, link)
        waiting++;
    MAP_EACH (executor_t, executor, self->executors, self->peer->scratch) {
        if (is_available(executor) && executor->load < executor->capacity)
            return NULL;
        available += is_available(executor);
    }
    if (!waiting)
        return NULL;
    return arena_printf(self->peer->scratch, "%zu %s, since %s", waiting,
                        waiting == 1 ? "turn waits" : "turns wait",
                        available ? "every executor is full; `troupe scale` adds more"
                                  : "no executor is taking any");
}

static void on_checkup(void *state, const envelope_t *in)
{
    coordinator_t *self = state;
    health_list_t rows = {0};
    if (!self->watcher.caught_up)
        return; /* the counts would be too low */
    MAP_EACH (executor_t, executor, self->executors, self->peer->scratch)
        *LIST_PUSH(self->peer->scratch, &rows) =
            (health_t){.name = executor->name, .turns = {true, executor->leased}};
    *LIST_PUSH(self->peer->scratch, &rows) =
        (health_t){.name = NAME_COORDINATOR, .trouble = congestion(self)};
    peer_reply(self->peer, &in->header, &(msg_t){MSG_HEALTH, .health = {rows}}, NULL);
}

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    static const watcher_ops_t watching = {.on_work = on_work};
    coordinator_t *self = mem_alloc(sizeof *self);
    *self = (coordinator_t){.actor = actor,
                            .peer = actor->peer,
                            .locations = locations_new(actor),
                            .executors = map_new(),
                            .assignments = map_new()};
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
    locations_destroy(&self->locations);
    map_destroy(&self->assignments, assignment_free);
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
