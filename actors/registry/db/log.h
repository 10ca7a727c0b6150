/* Appending to the log, and the indexes that are written with it: the status of each session's
 * turns, tasks, requests, rewinds and merges, so that a query need not read the log. */
#pragma once

#include "actors/registry/db/context.h"

/* Writes events, which must have the next seqs, and their indexes; but nothing by which their
 * session could be found. */
void log_append(registry_t *self, const event_list_t *events);

/* Writes an event for those who follow the whole host, and not for the session's own followers. */
void log_announce(registry_t *self, event_t event);

/* The two events of a request that has been closed; false if there is none. */
bool log_closed_request(registry_t *self, const char *session, const char *request, event_t *opened,
                        event_t *closed);

/* Likewise for the rewind or merge with this key. `ended` is zeroed while it is under way. */
bool log_operation(registry_t *self, const char *session, const char *key, event_t *started,
                   event_t *ended);

/* The text of the last whole reply that has any, in the latest turn that has a reply and is not
 * among those `left_out`. NULL if there is none. */
const char *log_last_reply(registry_t *self, const char *session, const range_list_t *left_out);

/* Reads a session's row in turn/ or task/. A damaged row is worked out again from the log, and
 * counts as damaged only if that fails too. */
row_t log_status(registry_t *self, const char *session, const char *key, const kind_t *kind,
                 void *row);

/* Reads a task's row. If there is none, refuses `in`, unless that is NULL, and gives false. */
bool log_need_task(registry_t *self, const envelope_t *in, const char *session, const char *task,
                   task_row_t *row);
