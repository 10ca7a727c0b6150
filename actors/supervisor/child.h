/* One supervised name. The child adopts the process that has the name's lock, or starts one, and
 * does so again whenever that process ends. */
#pragma once

#include "actors/runtime/actor.h"

typedef struct {
    actor_t *actor;
    char *name;
    const char *role;
    pid_t pid; /* 0 between two processes */
    int pidfd;
    int64_t started_ms;
    int64_t restarts;
    int failures; /* in a row, each within a second of starting */
    int crashes;  /* how many of those, in a row, were faults of memory or assertions */
    int misses;   /* probes since it last answered */
    bool retired; /* it is not replaced */
    char *trouble;
    alarm_t back_off;
} child_t;

/* Adopts or starts the process. `option`, which may be NULL, is passed only to the first start. */
NEVER_NULL child_t *child_new(actor_t *actor, const char *role, const char *name,
                              const char *option);

/* Frees the child, and leaves its process running. */
void child_free(void *object);

/* Sends SIGTERM, and starts no replacement until child_reinstate. */
void child_retire(child_t *self);
void child_reinstate(child_t *self);

/* Waits for a process that has been retired, and kills it at this time of the steady clock. */
void child_end_by(child_t *self, int64_t deadline_ms);

/* Call it every PROBE_EVERY_MS. A process that has missed too many is killed. */
void child_probe(child_t *self);

/* Ends a process that has not taken its lock yet, which nobody else could find. */
void child_abort_start(child_t *self);

health_t child_health(const child_t *self);

#define HISTORY_PREFIX "history/"

/* How often a name has been restarted, after counting one more if `again`. */
int64_t history_count(actor_t *actor, const char *name, bool again);
