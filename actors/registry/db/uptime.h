/* Measures the time for which a turn is not charged: while the host was not running or the machine
 * was suspended, and any step of the clock, which may be backwards. A file tells the next instance
 * how long this one ran. That file is not synced, and if it is lost, less time is charged. */
#pragma once

#include "proto/bus/peer.h"

typedef struct uptime uptime_t;

/* It lasts as long as the arena. Here and below, `head` is the seq of the log's last event. */
NEVER_NULL uptime_t *uptime_open(arena_t *arena, const char *path, peer_t *peer, int64_t head);

/* Notices a gap since the last look. Call it before an event is made, and after each batch. */
void uptime_look(uptime_t *self, int64_t head);

/* Call it after each batch while a turn may be at work. It brings another batch soon. */
void uptime_note(uptime_t *self);

/* How much of the wall clock's time since the event with this seq and time was no work. */
int64_t uptime_away_ms(const uptime_t *self, int64_t seq, int64_t time_ms);
