/* G48: when the registry is reminded that a check has waited its minute, or a script's time is up.
 */
#include "actors/coordinator/coordinator.h"
#include "proto/base/clock.h"
#include "proto/session/jobs/job.h"
#include "tests/support/solo.h"

static peer_t *peer;

static void set_up(void)
{
    peer = solo_start(&coordinator_behaviour)->peer;
}

TestSuite(reminder, .init = set_up, .fini = solo_stop, .timeout = 60);

static void tell(session_t session)
{
    session.id = "s";
    session.cwd = session.root = "/";
    session.mode = MODE_ASK;
    solo_tell((work_list_t)LIST_ONE(&(work_t){.session = session}));
}

static bool is_reminded_after(int64_t ms)
{
    solo_pass(ms);
    return solo_sent(MSG_EXPIRE).type;
}

Test(reminder, comes_when_a_check_has_waited_a_minute_for_a_task)
{
    background_t task = {"c1", "t1", .turn = 1, .ledger = "boot"};
    tell((session_t){.checking = {.turn = 1, .due = peer->wall_ms + CHECK_WAIT_MS},
                     .background = LIST_ONE(&task)});
    cr_assert_not(is_reminded_after(CHECK_WAIT_MS - SECOND_MS));
    cr_assert(is_reminded_after(SECOND_MS));
}

Test(reminder, comes_when_a_script_has_used_up_the_time_and_ends_with_the_script)
{
    tell((session_t){.script = {"s1", SCRIPT_CHECK, .ledger = "boot", .turn = 1},
                     .budget.time_ms = {true, 9 * SECOND_MS},
                     .active_ms = 4 * SECOND_MS,
                     .updated = peer->wall_ms});
    cr_assert_not(is_reminded_after(4 * SECOND_MS));
    cr_assert(is_reminded_after(SECOND_MS));
    tell((session_t){0});
    cr_assert_not(is_reminded_after(CHECK_WAIT_MS));
}
