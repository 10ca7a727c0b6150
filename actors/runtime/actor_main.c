/* An actor as a process: its lock, its store, its socket and its signals. */
#include "actors/runtime/actor.h"
#include "proto/base/log.h"
#include "proto/bus.h"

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

static void send_outbox(void *bus)
{
    bus_flush(bus);
}

static int serve(actor_t *actor, bus_t *bus, err_t *err)
{
    bool mismatched = false;
    while (!actor_is_done(actor)) {
        bus_wait(bus);
        bus_dispatch(bus);
        actor->leaving = actor->process->terminated;
        actor_commit(actor);
        if (actor->peer->superseded)
            return err_set(err, "a later instance has taken the name %s", actor->peer->name);
        /* It stays: in an upgrade, the broker's turn comes last. */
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
    actor.store = open_store(&process, behaviour, &err);
    if (actor.store)
        bus = bus_open(home_endpoint(process.arena, &process.home, SOCKET_BUS), process.name,
                       behaviour->role, &err);
    if (bus) {
        actor.peer = bus_peer(bus);
        actor.poller = bus_poller(bus);
        actor.send = send_outbox;
        actor.link = bus;
        poller_watch(actor.poller, process.signals, EPOLLIN, process_read_signals, &process);
        if (actor_start(&actor, behaviour, &err) == 0)
            result = serve(&actor, bus, &err);
    }
    actor_stop(&actor);
    bus_close(&bus);
    store_close(&actor.store);
    return process_end(&process, result == 0 ? NULL : &err);
}
