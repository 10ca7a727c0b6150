#include "tests/support/solo.h"

#include "proto/os/file.h"

static actor_t actor;
static home_t home;
static int64_t watch_id;
static LIST_OF(msg_t) sent;

static void deliver(header_t header, const msg_t *msg)
{
    header.to = actor.peer->name;
    zmsg_t *frames = envelope_pack(header, msg, NULL);
    peer_receive(actor.peer, frames_of(frames));
    zmsg_destroy(&frames);
}

static void answer(int64_t id, const msg_t *msg)
{
    deliver((header_t){.from = NAME_REGISTRY, .re = id}, msg);
}

static void collect(void *unused)
{
    (void)unused;
    for (zmsg_t *frames; (frames = peer_take(actor.peer)); zmsg_destroy(&frames)) {
        envelope_t out;
        err_t err;
        cr_assert_eq(envelope_open(test_arena(), frames_of(frames), &out, &err), 0, "%s", err.text);
        *LIST_PUSH(test_arena(), &sent) = out.msg;
        if (out.msg.type == MSG_WATCH)
            watch_id = out.header.id;
        else if (out.msg.type == MSG_REPORT)
            answer(out.header.id, &(msg_t){.type = MSG_DONE});
    }
}

static void end_batch(void)
{
    actor_commit(&actor);
    arena_clear(actor.scratch);
}

static void start(const behaviour_t *behaviour, bool host_start)
{
    arena_t *arena = test_arena();
    err_t err;
    home = (home_t){.folder = test_outside("troupe"),
                    .config = test_outside("troupe/config.json"),
                    .libexec = BUILD_FOLDER "/libexec/troupe"};
    const char *folder = home_store(arena, &home, behaviour->role);
    cr_assert(home_make(arena, &home, &err) == 0 && file_make_folder(folder, 0700, &err) == 0);
    actor = (actor_t){.peer = peer_new(behaviour->role, "1", 0),
                      .poller = poller_new(),
                      .store = store_open(folder, behaviour->format, &err),
                      .home = &home,
                      .host_start = host_start,
                      .send = collect};
    umask(077);
    cr_assert(actor.store && actor_start(&actor, behaviour, &err) == 0, "%s", err.text);
    end_batch();
}

actor_t *solo_start(const behaviour_t *behaviour)
{
    start(behaviour, false);
    return &actor;
}

void solo_stop(void)
{
    actor_stop(&actor);
    store_close(&actor.store);
    poller_destroy(&actor.poller);
    peer_destroy(&actor.peer);
    sent.count = 0;
}

void solo_restart(bool host_start)
{
    solo_stop();
    start(actor.behaviour, host_start);
}

void solo_tell(work_list_t works)
{
    answer(watch_id, &(msg_t){MSG_CHANGES, .changes = {.work = works}});
    end_batch();
}

void solo_hear(const char *from, msg_t msg)
{
    static int64_t id;
    deliver((header_t){.from = from, .id = ++id}, &msg);
}

void solo_pass(int64_t ms)
{
    actor.peer->alarms.now_ms += ms;
    alarms_fire(&actor.peer->alarms);
    poller_run(actor.poller);
    end_batch();
}

msg_t solo_sent(msg_type_t type)
{
    LIST_EACH (msg, &sent) {
        msg_t taken = *msg;
        if (taken.type == type) {
            LIST_DROP(&sent, msg);
            return taken;
        }
    }
    return (msg_t){0};
}

bool solo_take(event_t *event)
{
    msg_t msg = solo_sent(MSG_REPORT);
    if (msg.type)
        *event = msg.report.events.items[0];
    return msg.type;
}
