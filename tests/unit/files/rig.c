#include "tests/unit/files/rig.h"

#include "actors/capability/files/files.h"
#include "actors/capability/files/ledger.h"
#include "proto/base/file.h"
#include "store/vault.h"

#include <dirent.h>
#include <poll.h>

static actor_t actor;
static home_t home;
static const char *secrets;
static int64_t watch_id;
static event_list_t reported;

static void answer(int64_t id, const msg_t *msg)
{
    zmsg_t *frames =
        envelope_pack((header_t){.to = NAME_FILES, .from = NAME_REGISTRY, .re = id}, msg, NULL);
    peer_receive(actor.peer, frames);
    zmsg_destroy(&frames);
}

static void end_batch(void)
{
    actor_commit(&actor);
    for (zmsg_t *frames; (frames = peer_take(actor.peer)); zmsg_destroy(&frames)) {
        envelope_t out;
        err_t err;
        cr_assert_eq(envelope_open(test_arena(), frames, &out, &err), 0, "%s", err.text);
        if (out.msg.type == MSG_WATCH) {
            watch_id = out.header.id;
        } else {
            *LIST_PUSH(test_arena(), &reported) = out.msg.report.events.items[0];
            answer(out.header.id, &(msg_t){.type = MSG_DONE});
        }
    }
    arena_clear(actor.scratch);
}

void rig_start(void)
{
    arena_t *arena = test_arena();
    err_t err;
    home = (home_t){.folder = test_outside("troupe")};
    const char *folder = home_store(arena, &home, NAME_FILES);
    cr_assert(home_make(arena, &home, &err) == 0 && file_make_folder(folder, 0700, &err) == 0);
    secrets = vault_put(arena, &home, "salt", &(secrets_t){.key = "sk-0123456789abcdef"}, &err);
    actor = (actor_t){.peer = peer_new(NAME_FILES, "1", 0),
                      .poller = poller_new(),
                      .store = store_open(folder, files_behaviour.format, &err),
                      .home = &home};
    umask(077);
    cr_assert(actor.store && actor_start(&actor, &files_behaviour, &err) == 0, "%s", err.text);
    end_batch();
}

void rig_stop(void)
{
    actor_stop(&actor);
    store_close(&actor.store);
    poller_destroy(&actor.poller);
    peer_destroy(&actor.peer);
    reported.count = 0;
}

static void tell(work_list_t works)
{
    answer(watch_id, &(msg_t){MSG_CHANGES, .changes = {.work = works}});
    end_batch();
}

void rig_tell(const work_t *work)
{
    tell((work_list_t)LIST_ONE((work_t *)work));
}

static work_t work_of(const offer_t *offer)
{
    arena_t *arena = test_arena();
    work_t work = {.session = {.id = offer->session ? offer->session : "s",
                               .cwd = test_path(""),
                               .root = test_path(""),
                               .mode = offer->mode ? offer->mode : MODE_AUTO},
                   .secrets = secrets};
    LIST_PUSH(arena, &work.session.turns)->turn = 1;
    if (offer->ending)
        work.session.run.ending = (outcome_t){1, TURN_STOPPED, REASON_USER, NULL};
    if (offer->deny)
        *LIST_PUSH(arena, &work.session.deny) = offer->deny;
    if (!offer->name)
        return work;
    const char *call = offer->call ? offer->call : "c1";
    *LIST_PUSH(arena, &work.session.calls) =
        (call_t){call, offer->name, 1, offer->phase ? offer->phase : CALL_STARTED,
                 .ledger = store_identity(actor.store)};
    *LIST_PUSH(arena, &work.called) =
        (event_t){EVENT_TOOL_CALLED, .tool_called = {call, offer->name, .input = offer->input}};
    return work;
}

void rig_offer(const offer_t *offers, size_t count)
{
    work_list_t works = {0};
    for (size_t i = 0; i < count; i++)
        *LIST_PUSH(test_arena(), &works) = work_of(&offers[i]);
    tell(works);
}

event_t rig_await(void)
{
    while (!reported.count) {
        /* After a failed commit, a request waits for its timer. */
        if (poll(&(struct pollfd){.fd = poller_fd(actor.poller), .events = POLLIN}, 1, 200) == 0 &&
            alarms_wait_ms(&actor.peer->alarms) >= 0) {
            actor.peer->alarms.now_ms += alarms_wait_ms(&actor.peer->alarms);
            alarms_ring(&actor.peer->alarms);
        }
        poller_run(actor.poller);
        end_batch();
    }
    event_t first = reported.items[0];
    LIST_DROP(&reported, &reported.items[0]);
    return first;
}

event_t rig_call(offer_t offer)
{
    rig_offer(&offer, 1);
    event_t event = rig_await();
    rig_offer(&(offer_t){.session = offer.session}, 1);
    return event;
}

const char *rig_check(tool_finished_event_t result, result_t status, const char *part,
                      const char *file, int line)
{
    cr_assert_eq(result.status, status, "%s:%d: %.1000s", file, line, result.output);
    cr_assert_leq(strlen(result.output), RESULT_SIZE_MAX);
    test_assert_has(result.output, part, true, file, line);
    return result.output;
}

size_t rig_ledger_count(void)
{
    return ledger_ids(actor.store, test_arena()).count;
}

const char *rig_listing(const char *folder)
{
    str_list_t names = {0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[strspn(entries[i]->d_name, ".")])
            *LIST_PUSH(test_arena(), &names) = arena_strdup(test_arena(), entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return str_list_join(&names, " ", test_arena());
}
