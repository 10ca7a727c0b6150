/* The supervisor: starts the others, and replaces one that exits or hangs. It probes with signals,
 * so that a stuck broker gets nobody else killed. The processes that it starts outlive it, unless
 * the home is gone. */
#include "actors/supervisor/child.h"
#include "proto/base/clock.h"
#include "proto/base/map.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "store/config/config.h"
#include "store/process/claim.h"

#include <inttypes.h>

enum { END_GRACE_MS = 400 };

/* The number of executors that `troupe scale` set, which lasts until `troupe down`. */
#define WANTED_FIELDS(F) F(int64, executors, ALWAYS)
PRIVATE_RECORD(wanted, WANTED_FIELDS);

typedef struct {
    actor_t *actor;
    map_t *children;
    int64_t restarts;
    alarm_t probing;
    map_t *scale_callers; /* by name: the callers that await a reply to `scale` */
} supervisor_t;

static int ready_fd = -1; /* the pipe on which the parent that `detach` leaves waits for `start` */

static void supervise(supervisor_t *self, const char *role, const char *name, const char *option)
{
    child_t *child = map_get(self->children, name);
    if (child)
        child_reinstate(child);
    else
        map_put(self->children, name, child_new(self->actor, role, name, option));
}

static void scale(supervisor_t *self, int64_t count)
{
    actor_t *actor = self->actor;
    for (int64_t number = 1; number <= EXECUTOR_COUNT_MAX; number++) {
        const char *name = arena_printf(actor->scratch, NAME_EXECUTOR "-%" PRId64, number);
        /* A surplus executor may be left from an earlier supervisor. It is adopted and then
         * retired. */
        if (number <= count || home_pid(actor->scratch, actor->home, name))
            supervise(self, NAME_EXECUTOR, name, NULL);
        child_t *child = map_get(self->children, name);
        if (child && number > count)
            child_retire(child);
    }
}

static void caller_free(void *object)
{
    caller_t *caller = object;
    free(caller->from);
    free(caller);
}

static void on_scale(void *state, const envelope_t *in)
{
    supervisor_t *self = state;
    wanted_t wanted = {in->msg.scale.executors};
    if (wanted.executors < 1 || wanted.executors > EXECUTOR_COUNT_MAX) {
        peer_refuse(self->actor->peer, &in->header, REFUSAL_INVALID, "a host has 1 to %d executors",
                    EXECUTOR_COUNT_MAX);
        return;
    }
    caller_t *caller = map_get(self->scale_callers, in->header.from);
    if (caller && caller->id == in->header.id)
        return; /* a repeat must not undo what another has asked for since */
    if (!caller)
        map_put(self->scale_callers, in->header.from, caller = mem_alloc(sizeof *caller));
    caller_set(caller, &in->header);
    store_put(self->actor->store, "wanted", &kind_wanted, &wanted);
    scale(self, wanted.executors);
}

/* Answers `scale` once every surplus executor has ended. After a failed commit the runtime has
 * refused the request. */
static void settle(void *state, const err_t *failure)
{
    supervisor_t *self = state;
    arena_t *scratch = self->actor->scratch;
    MAP_EACH (child_t, child, self->children, scratch)
        if (child->retired && child->pid && !failure)
            return;
    MAP_EACH (caller_t, caller, self->scale_callers, scratch) {
        header_t asked = caller_header(caller);
        if (!failure)
            peer_done(self->actor->peer, &asked);
        map_remove(self->scale_callers, caller->from);
        caller_free(caller);
    }
}

static void on_checkup(void *state, const envelope_t *in)
{
    supervisor_t *self = state;
    arena_t *scratch = self->actor->scratch;
    health_list_t rows = {0};
    *LIST_PUSH(scratch, &rows) =
        (health_t){.name = NAME_SUPERVISOR, .restarts = {true, self->restarts}};
    MAP_EACH (child_t, child, self->children, scratch)
        if (!child->retired)
            *LIST_PUSH(scratch, &rows) = child_health(child);
    peer_reply(self->actor->peer, &in->header, &(msg_t){MSG_HEALTH, .health = {rows}}, NULL);
}

static void probe(void *context)
{
    supervisor_t *self = context;
    MAP_EACH (child_t, child, self->children, self->actor->scratch)
        child_probe(child);
    peer_after(self->actor->peer, &self->probing, PROBE_EVERY_MS, probe, self);
}

static void on_alive(void *context, pid_t pid)
{
    supervisor_t *self = context;
    MAP_EACH (child_t, child, self->children, self->actor->scratch)
        if (child->pid == pid)
            child->misses = 0;
}

static int64_t wanted_executors(actor_t *actor)
{
    wanted_t wanted;
    if (store_get(actor->store, "wanted", &kind_wanted, &wanted, actor->scratch) == ROW_FOUND)
        return wanted.executors;
    config_t config;
    err_t err;
    if (config_read(actor->scratch, actor->home->config, &config, &err) == 0)
        return config.executors;
    log_line("%s", err.text);
    return EXECUTOR_COUNT_DEFAULT;
}

static void *start(actor_t *actor, err_t *err)
{
    (void)err;
    supervisor_t *self = mem_alloc(sizeof *self);
    *self = (supervisor_t){.actor = actor, .children = map_new(), .scale_callers = map_new()};
    actor->process->on_alive = on_alive;
    actor->process->context = self;
    if (actor->host_start) {
        store_delete(actor->store, "wanted");
        STORE_EACH (key, actor->store, HISTORY_PREFIX, actor->scratch)
            store_delete(actor->store, key);
    }
    self->restarts = history_count(actor, NAME_SUPERVISOR, !actor->host_start);

    bool cold = !home_pid(actor->scratch, actor->home, NAME_REGISTRY);
    const char *option = cold ? OPTION_HOST_START : NULL;
    supervise(self, NAME_BROKER, NAME_BROKER, option);
    supervise(self, NAME_REGISTRY, NAME_REGISTRY, option);
    scale(self, wanted_executors(actor));
    for (role_t role = ROLE_REGISTRY + 1; role < kind_role.count; role++)
        supervise(self, enum_name(&kind_role, role), enum_name(&kind_role, role), option);
    supervise(self, NAME_PLUGINS, NAME_PLUGINS, NULL);
    peer_after(actor->peer, &self->probing, PROBE_EVERY_MS, probe, self);

    file_write_fd(ready_fd, "", 1);
    file_close(&ready_fd);
    return self;
}

/* Stops the host when its home is gone, since nobody can run `down` there. After a move, the
 * working folder is still the home and has the claims. A keeper whose claim is deleted ends by
 * itself. */
static void end_host(supervisor_t *self)
{
    arena_t *scratch = self->actor->scratch;
    MAP_EACH (child_t, child, self->children, scratch)
        child_retire(child);
    int64_t deadline_ms = clock_steady_ms() + END_GRACE_MS;
    MAP_EACH (child_t, child, self->children, scratch)
        child_end_by(child, deadline_ms);
    err_t err;
    if (keepers_end_all(scratch, &(home_t){.folder = "."}, &err) != 0)
        log_line("%s", err.text);
}

static void destroy(void *state)
{
    supervisor_t *self = state;
    actor_t *actor = self->actor;
    if (process_check_home(actor->process, &(err_t){0}) != 0)
        end_host(self);
    else if (file_exists(home_down_mark(actor->scratch, actor->home)))
        MAP_EACH (child_t, child, self->children, actor->scratch)
            child_abort_start(child);
    alarm_cancel(&self->probing);
    map_destroy(&self->children, child_free);
    map_destroy(&self->scale_callers, caller_free);
    free(self);
}

/* Forks, so that killing a client's process tree does not kill the host. The parent exits once the
 * child has started, with 0 if that went well. */
static void detach(void)
{
    int ready[2];
    pid_t pid = pipe2(ready, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0)
        exit(EXIT_FAILURE);
    close(ready[pid ? 1 : 0]);
    if (pid)
        _exit(read(ready[0], &(char){0}, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
    ready_fd = ready[1];
}

int main(int argc, char **argv)
{
    static const behaviour_t behaviour = {
        .role = NAME_SUPERVISOR,
        .format = 1,
        .start = start,
        .destroy = destroy,
        .handlers = {[MSG_SCALE] = on_scale, [MSG_CHECKUP] = on_checkup},
        .settle = settle,
    };
    detach();
    return actor_main(argc, argv, &behaviour);
}
