/* G30: a turn is charged for the time that it has worked, whatever the clocks have done. */
#include "actors/registry/registry.h"
#include "tests/support/solo.h"

enum { HOUR_MS = 3600 * SECOND_MS, STRIDE_MS = 100 };

static actor_t *registry;
static const char *id;

static void work_for(int64_t ms)
{
    for (; ms > 0; ms -= STRIDE_MS) {
        registry->peer->wall_ms += STRIDE_MS;
        solo_pass(STRIDE_MS);
    }
}

static void set_clock(int64_t by_ms)
{
    registry->peer->wall_ms += by_ms;
}

static session_t state(void)
{
    solo_hear("editor", (msg_t){MSG_FIND, .find.session = id});
    solo_pass(0);
    return solo_sent(MSG_FOUND).found.session;
}

static void step(event_t event)
{
    session_t session = state();
    solo_hear("executor-1",
              (msg_t){MSG_STEP, .step = {id, session.epoch, session.position, LIST_ONE(&event)}});
    solo_pass(0);
}

static int64_t charged_ms(void)
{
    step((event_t){.type = EVENT_BUDGET_CHECKED});
    return state().active_ms;
}

static void set_up(void)
{
    registry = solo_start(&registry_behaviour);
    set_clock(INT64_C(100) * HOUR_MS);
    solo_hear("editor", (msg_t){MSG_PROMPT, .prompt = {"key", .setup.cwd = "/", .text = "go"}});
    solo_pass(0);
    id = solo_sent(MSG_ACCEPTED).accepted.session;
    solo_hear("executor-1", (msg_t){MSG_CLAIM, .claim = {id, 1, .instance = "1"}});
    solo_hear("executor-1", (msg_t){MSG_FOLLOW, .follow = {id, state().revision, .wait = true,
                                                           .standing = true}});
    solo_pass(0);
}

TestSuite(uptime, .init = set_up, .fini = solo_stop, .timeout = 60);

Test(uptime, a_suspend_or_a_step_forward_is_not_charged)
{
    work_for(1000);
    set_clock(HOUR_MS);
    work_for(2000);

    cr_assert_eq(charged_ms(), 3000);
}

Test(uptime, a_step_back_takes_nothing_off)
{
    work_for(1000);
    set_clock(-HOUR_MS);
    work_for(2000);

    cr_assert_eq(charged_ms(), 3000);
}

Test(uptime, a_step_is_left_out_once_whatever_is_logged_after_it)
{
    work_for(1000);
    set_clock(HOUR_MS);
    step((event_t){EVENT_NOTICE, .notice = {"Something"}});
    work_for(1000);
    cr_assert_eq(charged_ms(), 2000);

    work_for(1000);
    cr_assert_eq(charged_ms(), 3000);
}

Test(uptime, of_a_freeze_that_both_clocks_run_through_at_most_a_tick_is_charged)
{
    work_for(1000);
    set_clock(HOUR_MS);
    solo_pass(HOUR_MS);
    work_for(1000);

    int64_t ms = charged_ms();
    cr_assert(ms >= 2000 && ms <= 2500, "%jd ms", (intmax_t)ms);
}
