#include "tests/unit/files/rig.h"

#include "actors/capability/files/files.h"
#include "store/home/vault.h"
#include "tests/support/solo.h"

#include <dirent.h>
#include <poll.h>

static const actor_t *actor;
static const char *secrets;

void rig_start(void)
{
    actor = solo_start(&files_behaviour);
    secrets =
        vault_put(test_arena(), actor->home, "salt", &(secrets_t){.key = RIG_KEY}, &(err_t){0});
}

void rig_stop(void)
{
    solo_stop();
}

void rig_tell(const work_t *work)
{
    solo_tell((work_list_t)LIST_ONE((work_t *)work));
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
                 .ledger = store_identity(actor->store)};
    *LIST_PUSH(arena, &work.called) =
        (event_t){EVENT_TOOL_CALLED,
                  .tool_called = {call, offer->name, .input = offer->input, .room = offer->room}};
    return work;
}

void rig_offer(const offer_t *offers, size_t count)
{
    work_list_t works = {0};
    for (size_t i = 0; i < count; i++)
        *LIST_PUSH(test_arena(), &works) = work_of(&offers[i]);
    solo_tell(works);
}

event_t rig_await(void)
{
    event_t event;
    while (!solo_take(&event)) {
        /* After a failed commit, a request waits for its timer. */
        bool idle =
            poll(&(struct pollfd){.fd = poller_fd(actor->poller), .events = POLLIN}, 1, 200) == 0;
        int64_t wait_ms = alarms_wait_ms(&actor->peer->alarms);
        solo_pass(idle && wait_ms > 0 ? wait_ms : 0);
    }
    return event;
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

const char *rig_call_in_little_room(const char *name, const char *input)
{
    const char *output =
        ASSERT_OK(rig_call((offer_t){name, test_json(input), .room = KIB}).tool_finished);
    cr_assert_leq(strlen(output), KIB);
    ASSERT_LACKS(output, "left out here");
    return output;
}

size_t rig_ledger_count(void)
{
    size_t count = 0;
    STORE_EACH (key, actor->store, "change/", test_arena())
        count++;
    return count;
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
