/* Routes by name, says who has arrived or cannot be reached, and copies traffic to the tap. It
 * reads no body but a hello's, keeps nothing on disk, never waits for a peer, and may drop
 * anything. */
#pragma once

#include "proto/base/err.h"

#include <czmq.h>

typedef struct broker broker_t;

/* The caller holds the broker's lock: binding replaces whatever is at the path. */
broker_t *broker_open(const char *bus_endpoint, const char *tap_endpoint, err_t *err);
void broker_close(broker_t **self_p);

/* Routes until `fd` is readable. */
void broker_serve(broker_t *self, int fd);
