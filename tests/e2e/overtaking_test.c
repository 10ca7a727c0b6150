/* A command that is starting the host is overtaken by another. Each race is run with several
 * delays, since the delay that shows a fault depends on the machine. */
#include "store/home/lock.h"
#include "tests/support/host.h"

#include <sched.h>

#define EACH_DISTANCE(us) for (useconds_t us = 0; (us) <= 15000; (us) += 3000)

HOST_TEST(overtaking, a_supervisor_that_is_killed_as_it_starts_is_started_again)
{
    const char *lock = home_lock(test_arena(), host_home(), "supervisor");
    for (int round = 0; round < 5; round++) {
        command_t *run = TROUPE_START("run", "go");
        pid_t supervisor = 0;
        for (int64_t end_ms = clock_steady_ms() + EVENTUALLY_MS; !supervisor; sched_yield()) {
            cr_assert_lt(clock_steady_ms(), end_ms);
            supervisor = lock_holder(lock);
        }
        kill(supervisor, SIGKILL);

        ASSERT_EXIT(run, 0);
        TROUPE_OK("down");
    }
}

HOST_TEST(overtaking, up_does_not_wait_for_an_executor_that_has_been_retired_meanwhile)
{
    EACH_DISTANCE (us) {
        command_t *up = TROUPE_START("up", "--executors", "8");
        usleep(us);
        TROUPE_OK("scale", "1");

        ASSERT_EXIT(up, 0);
        TROUPE_OK("down");
    }
}

HOST_TEST(overtaking, scale_says_that_the_host_was_brought_down_and_does_not_wait_for_it)
{
    MODEL_SCRIPT("[{'wait':'never','text':'Late'}]");
    TROUPE_OK("up");
    TROUPE_OK("run", "--detach", "one");
    TROUPE_OK("run", "--detach", "two");
    EVENTUALLY(model_request_count() == 2);
    TROUPE_OK("scale", "3"); /* an idle one, whose end shows that the next has been heard */
    command_t *scale = TROUPE_START("scale", "1");
    EVENTUALLY(!host_actor("executor-3"));
    TROUPE_OK("down");

    ASSERT_HAS(ASSERT_EXIT(scale, 1)->err, "brought down");
}
