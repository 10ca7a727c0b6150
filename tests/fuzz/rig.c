#include "tests/fuzz/rig.h"

#include "actors/executor/transcript/transcript.h"
#include "actors/registry/registry.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/fuzz/fuzz.h"

#define EPOCH_MS INT64_C(1800000000000)
#define RIG_NAME "client-rig"

static struct {
    arena_t *arena;
    home_t home;
    actor_t actor;
    int id_count;
    int64_t request_count;
} rig;

char *__wrap_hash_random_id(arena_t *arena, size_t size);

char *__wrap_hash_random_id(arena_t *arena, size_t size)
{
    (void)size;
    return arena_printf(arena, "s%d", ++rig.id_count);
}

static void stop(void *unused)
{
    (void)unused;
    actor_stop(&rig.actor);
    store_close(&rig.actor.store);
    poller_destroy(&rig.actor.poller);
    peer_destroy(&rig.actor.peer);
    file_remove_tree(rig.home.folder);
}

void rig_start(arena_t *arena)
{
    rig.arena = arena;
    rig.home.folder = mem_check(mkdtemp(arena_strdup(arena, "/dev/shm/troupe-fuzz-XXXXXX")));
    rig.actor = (actor_t){
        .peer = peer_new(NAME_REGISTRY, "i1", 0), .poller = poller_new(), .home = &rig.home};
    rig.actor.peer->wall_ms = EPOCH_MS;
    const char *folder = home_store(arena, &rig.home, NAME_REGISTRY);
    err_t err;
    PROMISE(home_make(arena, &rig.home, &err) == 0 && file_make_folder(folder, 0700, &err) == 0 &&
                (rig.actor.store = store_open(folder, registry_behaviour.format, &err)) &&
                actor_start(&rig.actor, &registry_behaviour, &err) == 0,
            "%s", err.text);
    rig.id_count = 0;
    arena_adopt(arena, NULL, stop);
}

/* Gives the reply to the latest rig_ask, if the batch has sent it. */
static msg_t end_batch(int64_t delay_ms)
{
    peer_t *peer = rig.actor.peer;
    peer->wall_ms += delay_ms;
    peer->alarms.now_ms += delay_ms;
    alarms_fire(&peer->alarms);
    actor_commit(&rig.actor);

    msg_t reply = {0};
    for (zmsg_t *frames; (frames = peer_take(peer)); zmsg_destroy(&frames)) {
        envelope_t sent;
        err_t err;
        PROMISE(envelope_open(rig.arena, frames_of(frames), &sent, &err) == 0, "%s", err.text);
        refusal_t code = sent.msg.type == MSG_REFUSED ? sent.msg.refused.code : refusal_none;
        PROMISE(code != REFUSAL_DAMAGED && code != REFUSAL_UNSAVED, "%s", sent.msg.refused.reason);
        if (text_equal(sent.header.to, RIG_NAME) && sent.header.re == rig.request_count)
            reply = sent.msg;
    }
    arena_clear(peer->scratch);
    return reply;
}

static msg_t run_batch(zmsg_t **frames_p)
{
    peer_receive(rig.actor.peer, frames_of(*frames_p));
    msg_t reply = end_batch(1);
    zmsg_destroy(frames_p);
    return reply;
}

void rig_deliver(zmsg_t **frames_p)
{
    run_batch(frames_p);
}

msg_t rig_ask(msg_t msg)
{
    header_t header = {.to = NAME_REGISTRY, .from = RIG_NAME, .id = ++rig.request_count};
    zmsg_t *frames = envelope_pack(header, &msg, NULL);
    return run_batch(&frames);
}

static void promise_readable(const char *session)
{
    msg_t reply = rig_ask((msg_t){MSG_FOLLOW, .follow = {.session = session}});
    PROMISE(reply.type == MSG_PAGE, "%s is listed, and cannot be read", session);
    transcript_t *transcript = transcript_new();
    LIST_EACH (event, &reply.page.events) {
        PROMISE(event->type != EVENT_DAMAGED, "%s", event->damaged.text);
        buf_t line = {0};
        record_put_json(&line, &kind_event, event);
        promise_json_line(rig.arena, buf_finish(&line, rig.arena));
        transcript_apply(transcript, event);
    }
    promise_askable(rig.arena, transcript);
    transcript_destroy(&transcript);
    rig_ask((msg_t){MSG_LIST_TURNS, .list_turns = {.session = session}});
}

size_t rig_promise_sound(void)
{
    end_batch(10 * SECOND_MS);
    msg_t reply = rig_ask((msg_t){MSG_LIST_SESSIONS, .list_sessions.unused = true});
    PROMISE(reply.type == MSG_SESSIONS, "the sessions cannot be listed");
    PROMISE(!reply.sessions.damaged.count, "%s", *reply.sessions.damaged.items);
    LIST_EACH (session, &reply.sessions.sessions)
        promise_readable(session->id);
    return reply.sessions.sessions.count;
}
