/* One-shot timers that are embedded in their owners. The event loop, or the simulation, advances
 * the clock and fires them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct alarm alarm_t;
typedef void alarm_fn(void *context);

/* A clock and its pending timers, in a min-heap. A zeroed alarms_t is ready for use. */
typedef struct {
    int64_t now_ms;
    alarm_t **heap;
    size_t count;
    size_t room;
} alarms_t;

/* One timer. A zeroed alarm is not set. Cancel an alarm before freeing its memory. */
struct alarm {
    alarms_t *alarms; /* NULL unless it is set */
    size_t index;
    int64_t due_ms;
    alarm_fn *fire;
    void *context;
};

/* Calls `fire` once, `delay_ms` from now. Replaces any earlier setting of this alarm. */
void alarm_set(alarm_t *self, alarms_t *alarms, int64_t delay_ms, alarm_fn *fire, void *context);
void alarm_cancel(alarm_t *self);
bool alarm_is_set(const alarm_t *self);

/* Fires the alarms that are due at alarms->now_ms. */
void alarms_fire(alarms_t *self);

/* Milliseconds until the next alarm is due, or -1 if none is set. */
int64_t alarms_wait_ms(const alarms_t *self);

void alarms_free(alarms_t *self);
