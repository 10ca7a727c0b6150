/* The real coordinator in the test's process. The test stands for all the others. */
#include "actors/coordinator/coordinator.h"
#include "tests/support/support.h"

static actor_t actor;
static int64_t watch_id;
static int offer_count;

static void end_batch(void)
{
    actor_commit(&actor);
    for (zmsg_t *message; (message = peer_take(actor.peer)); zmsg_destroy(&message)) {
        envelope_t out;
        cr_assert_eq(envelope_open(test_arena(), frames_of(message), &out, &(err_t){0}), 0);
        offer_count += out.msg.type == MSG_OFFER;
        watch_id = out.msg.type == MSG_WATCH ? out.header.id : watch_id;
    }
}

static void say(const char *from, int64_t re, const msg_t *msg)
{
    zmsg_t *message =
        envelope_pack((header_t){.to = NAME_COORDINATOR, .from = from, .re = re}, msg, NULL);
    peer_receive(actor.peer, frames_of(message));
    zmsg_destroy(&message);
    end_batch();
}

/* How many offers it makes in the next minute, during which new executors keep coming. */
static int offers_to_come(void)
{
    offer_count = 0;
    for (int second = 0; second < 60; second++) {
        actor.peer->alarms.now_ms += SECOND_MS;
        alarms_ring(&actor.peer->alarms);
        member_t executor = {.name = arena_printf(test_arena(), "e%d", second),
                             .role = NAME_EXECUTOR,
                             .instance = "1"};
        say(NAME_BROKER, 0, &(msg_t){MSG_ARRIVED, .arrived = {executor}});
    }
    return offer_count;
}

static void set_up(void)
{
    err_t err;
    actor = (actor_t){.peer = peer_new(NAME_COORDINATOR, "1", 0),
                      .store = store_open(test_path(""), 1, &err)};
    cr_assert(actor.store && actor_start(&actor, &coordinator_behaviour, &err) == 0);
    end_batch();
    say(NAME_REGISTRY, watch_id, &(msg_t){.type = MSG_CHANGES});
    offers_to_come();
}

static void tear_down(void)
{
    actor_stop(&actor);
    store_close(&actor.store);
    peer_destroy(&actor.peer);
}

TestSuite(forecast, .init = set_up, .fini = tear_down, .timeout = 60);

static turn_t first_turn = {.turn = 1};
static const msg_t forecast = {
    MSG_FORECAST,
    .forecast.session = {
        .id = "s", .cwd = "/", .root = "/", .mode = MODE_ASK, .turns = LIST_ONE(&first_turn)}};

Test(forecast, is_offered_at_once_and_given_up_if_the_log_never_shows_it)
{
    say(NAME_REGISTRY, 0, &forecast);
    cr_assert_eq(offer_count, 1);

    offers_to_come();
    cr_assert_eq(offers_to_come(), 0);
}

Test(forecast, that_the_log_bears_out_is_offered_until_it_is_taken)
{
    say(NAME_REGISTRY, 0, &forecast);
    work_t work = {.session = forecast.forecast.session};
    say(NAME_REGISTRY, watch_id, &(msg_t){MSG_CHANGES, .changes = {.work = LIST_ONE(&work)}});
    say(NAME_REGISTRY, 0, &forecast); /* from an instance that has died since */

    offers_to_come();
    cr_assert_gt(offers_to_come(), 0);
}

Test(forecast, is_taken_only_from_the_registry)
{
    say("script", 0, &forecast);
    cr_assert_eq(offers_to_come(), 0);
}
