/* When the host was running, so that a turn that a crash cut is charged for its work and not for
 * the time until the next start. The note of it is not synced: if it is lost, less is charged. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t from_ms;
    int64_t to_ms;
} span_t;

typedef struct {
    int fd;
    span_t earlier; /* of the last instance, up to its last note */
    span_t own;
} uptime_t;

void uptime_open(uptime_t *self, const char *path, int64_t now_ms);

/* Cheap enough for each batch. */
void uptime_note(uptime_t *self, int64_t now_ms);

void uptime_close(uptime_t *self);

/* For how much of a span the host is not known to have been running. */
int64_t uptime_away_ms(const uptime_t *self, span_t span);
