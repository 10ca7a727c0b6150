/* The broker's side of the tap. It publishes copies of the traffic, and drops those for which a
 * reader is too slow. */
#pragma once

#include "proto/bus/bus.h"

NEVER_NULL zsock_t *tap_publisher_new(void);

/* Publishes a message's header and body, and never its private frame. */
void tap_publish(zsock_t *socket, zmsg_t *frames);
