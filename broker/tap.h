/* The broker's side of the tap. It publishes copies of the traffic, and drops those for which a
 * reader is too slow. */
#pragma once

#include "proto/bus/bus.h"

NEVER_NULL zsock_t *mirror_new(void);

/* The header and the body, and never the private frame. */
void mirror_copy(zsock_t *socket, zmsg_t *frames);
