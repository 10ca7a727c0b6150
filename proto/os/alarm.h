/* Timers that live inside their owners, on a clock that somebody else moves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct alarm alarm_t;
typedef void alarm_fn(void *context);

/* A zeroed one is ready for use. */
typedef struct {
    int64_t now_ms;
    alarm_t **heap;
    size_t count;
    size_t room;
} alarms_t;

/* A zeroed one is not set. Cancel it before its memory goes. */
struct alarm {
    alarms_t *alarms; /* NULL unless it is set */
    size_t index;
    int64_t due_ms;
    alarm_fn *fire;
    void *context;
};

/* Rings once, `delay_ms` from now, in place of any earlier setting. */
void alarm_set(alarm_t *self, alarms_t *alarms, int64_t delay_ms, alarm_fn *fire, void *context);
void alarm_cancel(alarm_t *self);
bool alarm_is_set(const alarm_t *self);

/* Rings those that are due at alarms->now_ms. */
void alarms_fire(alarms_t *self);

/* How long until the next one is due; -1 if none is set. */
int64_t alarms_wait_ms(const alarms_t *self);

void alarms_free(alarms_t *self);
