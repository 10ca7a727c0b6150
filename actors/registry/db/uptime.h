/* How much of the time between two events was no work, so that a turn is not charged for it: the
 * host was not running, the machine was suspended, or the clock was set, which may be backwards.
 * The note that the next instance reads is not synced: if it is lost, less is charged. */
#pragma once

#include "proto/bus/peer.h"

typedef struct {
    int64_t from_ms;
    int64_t to_ms;
} span_t;

typedef struct {
    int64_t head; /* the last seq before it */
    int64_t size_ms;
} gap_t;

typedef struct {
    peer_t *peer;
    arena_t *arena;
    int fd;
    span_t earlier; /* the last instance's note */
    span_t own;     /* this one's: it has run all through that span */
    int64_t started_ms;
    int64_t started_head;
    int64_t offset_ms;   /* from the steady clock to the wall clock */
    int64_t tick_due_ms; /* by the steady clock; 0 for none */
    alarm_t tick;
    LIST_OF(gap_t) gaps;
} uptime_t;

/* Here and below, `head` is the seq of the log's last event. */
void uptime_open(uptime_t *self, const char *path, peer_t *peer, int64_t head);
void uptime_close(uptime_t *self);

/* Notices a gap since the last look. Call it before an event is made, and after each batch. */
void uptime_look(uptime_t *self, int64_t head);

/* Call it after each batch while a turn may be at work. It brings another batch soon. */
void uptime_note(uptime_t *self);

/* How much of the wall clock's time since the event with this seq and time was no work. */
int64_t uptime_away_ms(const uptime_t *self, int64_t seq, int64_t time_ms);
