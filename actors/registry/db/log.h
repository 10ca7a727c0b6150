/* Appending to the log. An event must have the next seq. */
#pragma once

#include "actors/registry/db/context.h"

/* Writes events and their indexes, but nothing by which their session could be found. */
void log_append(registry_t *self, const event_list_t *events);

/* Writes an event for those who follow the whole host, and not for the session's own followers. */
void log_announce(registry_t *self, event_t event);
