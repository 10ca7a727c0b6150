#include "proto/os/alarm.h"
#include "tests/support/support.h"

TestSuite(alarm, .timeout = 60);

static alarms_t alarms;

typedef struct {
    alarm_t alarm;
    int64_t due_ms; /* 0 while it is not set */
} owner_t;

static void ring(void *context)
{
    owner_t *owner = context;
    cr_assert_eq(owner->due_ms, alarms.now_ms);
    owner->due_ms = 0;
}

Test(alarm, each_rings_once_at_its_latest_setting_unless_it_is_cancelled)
{
    static owner_t owners[50];
    uint64_t seed = 4;
    for (int round = 0; round < 20000; round++) {
        owner_t *owner = &owners[test_random(&seed, ARRAY_COUNT(owners))];
        int64_t delay_ms = (int64_t)test_random(&seed, 60);
        owner->due_ms = delay_ms ? alarms.now_ms + delay_ms : 0;
        if (delay_ms)
            alarm_set(&owner->alarm, &alarms, delay_ms, ring, owner);
        else
            alarm_cancel(&owner->alarm);
        alarms.now_ms++;
        alarms_fire(&alarms);
        for (size_t i = 0; i < ARRAY_COUNT(owners); i++)
            if (owners[i].due_ms ? owners[i].due_ms <= alarms.now_ms
                                 : alarm_is_set(&owners[i].alarm))
                cr_assert_fail("round %d: alarm %zu did not ring", round, i);
    }
    alarms_free(&alarms);
}
