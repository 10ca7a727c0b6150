/* Which executor is offered a session's next turn. */
#include "actors/coordinator/coordinator.h"
#include "proto/base/clock.h"
#include "tests/support/solo.h"

static actor_t *coordinator;

static void set_up(void)
{
    coordinator = solo_start(&coordinator_behaviour);
}

TestSuite(affinity, .init = set_up, .fini = solo_stop, .timeout = 60);

static void arrive(const char *name, const char *instance)
{
    member_t member = {.name = name, .role = NAME_EXECUTOR, .instance = instance};
    solo_hear(NAME_BROKER, (msg_t){MSG_ARRIVED, .arrived = {member}});
}

static work_t work_of(const char *id, const char *leased_to)
{
    static turn_t turn = {.turn = 1};
    return (work_t){.session = {.id = id,
                                .cwd = "/",
                                .root = "/",
                                .mode = MODE_ASK,
                                .epoch = 1,
                                .executor = "a",
                                .run = {.started = true, .instance = leased_to},
                                .turns = LIST_ONE(&turn)}};
}

static const char *offered_to;

static void see_offers(void *unused)
{
    (void)unused;
    for (zmsg_t *frames; (frames = peer_take(coordinator->peer)); zmsg_destroy(&frames)) {
        envelope_t out;
        cr_assert_eq(envelope_open(test_arena(), frames_of(frames), &out, &(err_t){0}), 0);
        if (out.msg.type == MSG_OFFER)
            offered_to = arena_strdup(test_arena(), out.header.to);
    }
}

/* Executor "a" last ran the session, and is one turn busier than "b". */
static const char *choice_after_restart(const char *instance_of_a)
{
    solo_restart(false);
    arrive("a", instance_of_a);
    arrive("b", "1");
    work_t works[] = {work_of("other", instance_of_a), work_of("s", NULL)};
    coordinator->send = see_offers;
    offered_to = "";
    solo_tell((work_list_t){.items = works, .count = ARRAY_COUNT(works)});
    return offered_to;
}

static bool has_rows(void)
{
    return store_next(coordinator->store, "transcript/", NULL, test_arena());
}

Test(affinity, outlasts_the_coordinator_but_not_the_executors_process)
{
    ASSERT_TEXT(choice_after_restart("1"), "a");
    cr_assert_not(has_rows(), "the offer waited for a sync");
    solo_pass(SECOND_MS);

    ASSERT_TEXT(choice_after_restart("1"), "a");
    ASSERT_TEXT(choice_after_restart("2"), "b");
}

Test(affinity, is_stored_by_a_coordinator_that_is_leaving)
{
    choice_after_restart("1");
    coordinator->leaving = true;
    solo_pass(0);

    ASSERT_TEXT(choice_after_restart("2"), "b");
}
