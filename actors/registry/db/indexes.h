/* Indexes of the status of each session's turns, tasks, requests, rewinds and merges, so that a
 * query need not read the log. */
#pragma once

#include "actors/registry/db/context.h"

/* For each event that is logged. */
void indexes_add(registry_t *self, const event_t *event);

/* The two events of a request that has been closed; false if there is none. */
bool indexes_closed_request(registry_t *self, const char *session, const char *request,
                            event_t *opened, event_t *closed);

/* Likewise for the rewind or merge with this key. `ended` is zeroed while it is under way. */
bool indexes_operation(registry_t *self, const char *session, const char *key, event_t *started,
                       event_t *ended);

/* Reads a task's row. If there is none, refuses `in`, unless that is NULL, and gives false. */
bool indexes_need_task(registry_t *self, const envelope_t *in, const char *session,
                       const char *task, task_row_t *row);
