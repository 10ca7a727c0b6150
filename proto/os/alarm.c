#include "proto/os/alarm.h"

#include "proto/base/mem.h"

#include <stdlib.h>

static void place(alarms_t *self, alarm_t *alarm, size_t index)
{
    self->heap[index] = alarm;
    alarm->index = index;
}

/* Puts the alarm into the hole at `index`, moving the hole until the heap is in order. */
static void sift(alarms_t *self, alarm_t *alarm, size_t index)
{
    for (; index > 0 && self->heap[(index - 1) / 2]->due_ms > alarm->due_ms;
         index = (index - 1) / 2)
        place(self, self->heap[(index - 1) / 2], index);
    for (size_t child; (child = 2 * index + 1) < self->count; index = child) {
        if (child + 1 < self->count && self->heap[child + 1]->due_ms < self->heap[child]->due_ms)
            child++;
        if (self->heap[child]->due_ms >= alarm->due_ms)
            break;
        place(self, self->heap[child], index);
    }
    place(self, alarm, index);
}

void alarm_set(alarm_t *self, alarms_t *alarms, int64_t delay_ms, alarm_fn *fire, void *context)
{
    alarm_cancel(self);
    *self = (alarm_t){alarms, 0, alarms->now_ms + (delay_ms > 0 ? delay_ms : 0), fire, context};
    if (alarms->count == alarms->room) {
        alarms->room = 2 * alarms->room + 8;
        alarms->heap = mem_check(reallocarray(alarms->heap, alarms->room, sizeof(alarm_t *)));
    }
    sift(alarms, self, alarms->count++);
}

void alarm_cancel(alarm_t *self)
{
    alarms_t *alarms = self->alarms;
    if (!alarms)
        return;
    self->alarms = NULL;
    alarm_t *last = alarms->heap[--alarms->count];
    if (last != self)
        sift(alarms, last, self->index);
}

bool alarm_is_set(const alarm_t *self)
{
    return self->alarms;
}

void alarms_fire(alarms_t *self)
{
    /* The count is bounded, so that an alarm that resets itself to 0 ms cannot starve the loop. */
    for (size_t left = self->count; left > 0 && alarms_wait_ms(self) == 0; left--) {
        alarm_t *alarm = self->heap[0];
        alarm_cancel(alarm);
        alarm->fire(alarm->context);
    }
}

int64_t alarms_wait_ms(const alarms_t *self)
{
    if (!self->count)
        return -1;
    int64_t wait_ms = self->heap[0]->due_ms - self->now_ms;
    return wait_ms > 0 ? wait_ms : 0;
}

void alarms_free(alarms_t *self)
{
    while (self->count)
        alarm_cancel(self->heap[0]);
    free(self->heap);
    *self = (alarms_t){0};
}
