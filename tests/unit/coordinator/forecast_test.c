/* What the coordinator makes of the registry's word, which comes ahead of the commit. */
#include "actors/coordinator/coordinator.h"
#include "tests/support/solo.h"

static int offers_in(int64_t ms)
{
    solo_pass(ms);
    int count = 0;
    while (solo_sent(MSG_OFFER).type)
        count++;
    return count;
}

/* How many offers it makes in the next minute, during which new executors keep coming. */
static int offers_to_come(void)
{
    int count = 0;
    for (int second = 0; second < 60; second++) {
        member_t executor = {.name = arena_printf(test_arena(), "e%d", second),
                             .role = NAME_EXECUTOR,
                             .instance = "1"};
        solo_hear(NAME_BROKER, (msg_t){MSG_ARRIVED, .arrived = {executor}});
        count += offers_in(SECOND_MS);
    }
    return count;
}

static void set_up(void)
{
    solo_start(&coordinator_behaviour);
    solo_tell((work_list_t){0});
    offers_to_come();
}

TestSuite(forecast, .init = set_up, .fini = solo_stop, .timeout = 60);

static turn_t first_turn = {.turn = 1};
static const msg_t forecast = {
    MSG_FORECAST,
    .forecast.session = {
        .id = "s", .cwd = "/", .root = "/", .mode = MODE_ASK, .turns = LIST_ONE(&first_turn)}};

Test(forecast, is_offered_at_once_and_given_up_if_the_log_never_shows_it)
{
    solo_hear(NAME_REGISTRY, forecast);
    cr_assert_eq(offers_in(0), 1);

    offers_to_come();
    cr_assert_eq(offers_to_come(), 0);
}

Test(forecast, that_the_log_bears_out_is_offered_until_it_is_taken)
{
    solo_hear(NAME_REGISTRY, forecast);
    work_t work = {.session = forecast.forecast.session};
    solo_tell((work_list_t)LIST_ONE(&work));
    solo_hear(NAME_REGISTRY, forecast); /* from an instance that has died since */

    offers_to_come();
    cr_assert_gt(offers_to_come(), 0);
}

Test(forecast, is_taken_only_from_the_registry)
{
    solo_hear("script", forecast);
    cr_assert_eq(offers_to_come(), 0);
}
