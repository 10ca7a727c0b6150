/* G14, G30: when a turn is taken from an executor that is not on the bus. */
#include "actors/coordinator/coordinator.h"
#include "proto/os/file.h"
#include "tests/support/solo.h"

static actor_t *coordinator;

static void set_up(void)
{
    coordinator = solo_start(&coordinator_behaviour);
}

TestSuite(lease, .init = set_up, .fini = solo_stop, .timeout = 60);

static bool is_revoked_at_once(const char *executor)
{
    work_t work = {.session = {.id = "s",
                               .cwd = "/",
                               .root = "/",
                               .mode = MODE_ASK,
                               .epoch = 1,
                               .executor = executor,
                               .run = {.started = true, .instance = "1"},
                               .turns = LIST_ONE(&(turn_t){.turn = 1})}};
    solo_tell((work_list_t)LIST_ONE(&work));
    return solo_sent(MSG_REVOKE).type;
}

Test(lease, is_not_waited_out_for_one_of_the_hosts_own_whose_lock_is_free)
{
    const char *lock = home_lock(test_arena(), coordinator->home, "executor-3");
    cr_assert_eq(file_make_folder(file_parent(test_arena(), lock), 0700, &(err_t){0}), 0);
    test_write(lock, "");

    cr_assert(is_revoked_at_once("executor-3"));
}

Test(lease, is_waited_out_for_a_guest_which_has_no_lock_here)
{
    cr_assert_not(is_revoked_at_once("gpu.1"));
}
