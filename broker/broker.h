/* Routes by name, says who has arrived or cannot be reached, and copies traffic to the tap. It
 * reads no local peer's body but what is sent to itself, writes nothing to disk, never waits for a
 * peer, and may drop anything. */
#pragma once

#include "store/home/home.h"

typedef struct broker broker_t;

/* The caller holds the broker's lock: binding replaces whatever is at the path. The arena and the
 * home outlast the broker. */
broker_t *broker_open(arena_t *arena, const home_t *home, err_t *err);
void broker_close(broker_t **self_p);

/* Routes until `fd` is readable, or nothing has happened for some seconds. */
void broker_serve(broker_t *self, int fd);
