#include "proto/bus/bus.h"

#include "tests/support/support.h"

#include <sched.h>
#include <signal.h>

/* A client blocks the signals that it catches after it has opened the bus. ZeroMQ's threads may not
 * have begun to run by then. */
Test(bus, its_threads_take_no_signal_however_late_they_begin, .timeout = 60)
{
    /* On one core, and with no preemption for a thread that is new, they begin late. */
    cpu_set_t one = {0};
    CPU_SET((size_t)sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    cr_assert_eq(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}), 0);
    const char *endpoint = FORMAT("ipc://%s", test_path("bus"));
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGTERM);
    usleep(1); /* for a whole time slice */

    bus_t *bus = bus_open(endpoint, "me", NULL, &(err_t){0});
    sigprocmask(SIG_BLOCK, &caught, NULL);
    kill(getpid(), SIGTERM);
    bus_close(&bus);
    zsys_shutdown(); /* which waits for the threads */

    cr_assert_eq(sigtimedwait(&caught, NULL, &(struct timespec){0}), SIGTERM);
}
