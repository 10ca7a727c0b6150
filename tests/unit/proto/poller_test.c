#include "proto/os/poller.h"
#include "tests/support/support.h"

#include <sys/eventfd.h>

TestSuite(poller, .timeout = 60);

static void count_call(void *context, int fd, uint32_t events)
{
    (void)fd, (void)events;
    ++*(int *)context;
}

Test(poller, descriptors_that_stay_ready_take_turns_when_few_are_served)
{
    int calls[12] = {0};
    poller_t *poller = poller_new();
    for (size_t i = 0; i < ARRAY_COUNT(calls); i++)
        poller_watch(poller, eventfd(1, 0), EPOLLIN, count_call, &calls[i]);

    for (int slice = 0; slice < 8; slice++)
        poller_run_some(poller, 3);

    for (size_t i = 0; i < ARRAY_COUNT(calls); i++)
        cr_assert_eq(calls[i], 2, "descriptor %zu", i);
    poller_destroy(&poller);
}
