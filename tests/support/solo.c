#include "tests/support/solo.h"

#include "proto/base/file.h"

static actor_t actor;
static home_t home;
static int64_t watch_id;
static event_list_t reported;

static void answer(int64_t id, const msg_t *msg)
{
    zmsg_t *frames = envelope_pack(
        (header_t){.to = actor.peer->name, .from = NAME_REGISTRY, .re = id}, msg, NULL);
    peer_receive(actor.peer, frames_of(frames));
    zmsg_destroy(&frames);
}

static void end_batch(void)
{
    actor_commit(&actor);
    for (zmsg_t *frames; (frames = peer_take(actor.peer)); zmsg_destroy(&frames)) {
        envelope_t out;
        err_t err;
        cr_assert_eq(envelope_open(test_arena(), frames_of(frames), &out, &err), 0, "%s", err.text);
        if (out.msg.type == MSG_WATCH) {
            watch_id = out.header.id;
        } else if (out.msg.type == MSG_REPORT) {
            *LIST_PUSH(test_arena(), &reported) = out.msg.report.events.items[0];
            answer(out.header.id, &(msg_t){.type = MSG_DONE});
        }
    }
    arena_clear(actor.scratch);
}

actor_t *solo_start(const behaviour_t *behaviour)
{
    arena_t *arena = test_arena();
    err_t err;
    home = (home_t){.folder = test_outside("troupe"), .libexec = BUILD_FOLDER "/libexec/troupe"};
    const char *folder = home_store(arena, &home, behaviour->role);
    cr_assert(home_make(arena, &home, &err) == 0 && file_make_folder(folder, 0700, &err) == 0);
    actor = (actor_t){.peer = peer_new(behaviour->role, "1", 0),
                      .poller = poller_new(),
                      .store = store_open(folder, behaviour->format, &err),
                      .home = &home};
    umask(077);
    cr_assert(actor.store && actor_start(&actor, behaviour, &err) == 0, "%s", err.text);
    end_batch();
    return &actor;
}

void solo_stop(void)
{
    actor_stop(&actor);
    store_close(&actor.store);
    poller_destroy(&actor.poller);
    peer_destroy(&actor.peer);
    reported.count = 0;
}

void solo_tell(work_list_t works)
{
    answer(watch_id, &(msg_t){MSG_CHANGES, .changes = {.work = works}});
    end_batch();
}

void solo_pass(int64_t ms)
{
    actor.peer->alarms.now_ms += ms;
    alarms_ring(&actor.peer->alarms);
    poller_run(actor.poller);
    end_batch();
}

bool solo_take(event_t *event)
{
    if (!reported.count)
        return false;
    *event = reported.items[0];
    LIST_DROP(&reported, &reported.items[0]);
    return true;
}
