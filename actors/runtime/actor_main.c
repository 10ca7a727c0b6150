/* An actor as a process: its lock, its store, its socket and its signals. */
#include "actors/runtime/actor.h"
#include "proto/os/log.h"

#include <malloc.h>
#include <unistd.h>

enum { QUIET_MS = 2000 };

static store_t *open_store(const process_t *process, const behaviour_t *behaviour, err_t *err)
{
    const char *folder = home_store(process->arena, &process->home, process->name);
    if (process->set_aside && !behaviour->irreplaceable) {
        err_set(err, "%s keeps crashing", process->name);
    } else {
        store_t *store = store_open(folder, behaviour->format, err);
        if (store || err->number != EBADMSG)
            return store;
    }
    if (behaviour->irreplaceable) {
        err_set(err,
                "%s; it has been left as it is: restore that folder from a backup, or move it "
                "away to start with no sessions",
                err->text);
        return NULL;
    }
    log_line("%s; its store is set aside, and a new one made", err->text);
    return store_set_aside(folder, err) == 0 ? store_open(folder, behaviour->format, err) : NULL;
}

/* Ends the process as a crash would, with nothing of the batch sent, so that its successor does
 * that work on a new store. */
static void replace_store(actor_t *self, const err_t *failure)
{
    const process_t *process = self->process;
    if (store_set_aside(home_store(self->scratch, self->home, process->name), &(err_t){0}) != 0)
        return;
    log_line("%s; it is set aside, and a new one made", failure->text);
    _exit(EXIT_FAILURE);
}

static void send_outbox(void *bus)
{
    bus_flush(bus);
}

int actor_start_on(actor_t *self, bus_t *bus, const behaviour_t *behaviour, err_t *err)
{
    self->peer = bus_peer(bus);
    self->poller = bus_poller(bus);
    self->send = send_outbox;
    self->link = bus;
    poller_watch(self->poller, self->process->signals, EPOLLIN, process_read_signals,
                 self->process);
    return actor_start(self, behaviour, err);
}

/* Returns freed memory to the system after a busy period, which malloc does not do below its
 * highest block. The supervisor's probe wakes an idle process, so this does get called. */
static void trim_when_quiet(int64_t since_batch_ms)
{
    static bool was_busy;
    bool is_busy = since_batch_ms < QUIET_MS;
    if (was_busy && !is_busy)
        malloc_trim(0);
    was_busy = is_busy;
}

int actor_serve_batch(actor_t *self, err_t *err)
{
    int64_t last_batch_ms = self->peer->alarms.now_ms;
    bus_wait(self->link);
    if (process_check_home(self->process, err) != 0)
        return -1;
    bus_dispatch(self->link);
    self->leaving = self->process->terminated;
    actor_commit(self);
    trim_when_quiet(self->peer->alarms.now_ms - last_batch_ms);
    if (self->peer->superseded)
        return err_set(err, "a later instance has taken the name %s", self->peer->name);
    return 0;
}

static int serve(actor_t *actor, err_t *err)
{
    bool mismatched = false;
    while (!actor_is_done(actor)) {
        if (actor_serve_batch(actor, err) != 0)
            return -1;
        /* A version mismatch is not fatal: in an upgrade, the broker is restarted last. */
        if (*actor->peer->mismatch.text && !mismatched)
            log_line("%s", actor->peer->mismatch.text);
        mismatched = *actor->peer->mismatch.text;
    }
    return 0;
}

int actor_main(int argc, char **argv, const behaviour_t *behaviour)
{
    err_t err;
    process_t process;
    if (process_start(&process, argc, argv, &err) != 0)
        return process_end(&process, &err);

    int result = -1;
    bus_t *bus = NULL;
    actor_t actor = {.home = &process.home, .process = &process, .host_start = process.host_start};
    actor.on_damage = behaviour->irreplaceable ? NULL : replace_store;
    actor.store = open_store(&process, behaviour, &err);
    if (actor.store)
        bus = bus_open(home_endpoint(process.arena, &process.home, SOCKET_BUS), process.name,
                       behaviour->role, &err);
    if (bus && actor_start_on(&actor, bus, behaviour, &err) == 0)
        result = serve(&actor, &err);
    actor_stop(&actor);
    bus_close(&bus);
    store_close(&actor.store);
    return process_end(&process, result == 0 ? NULL : &err);
}
